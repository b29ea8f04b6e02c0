import { createInterface } from "node:readline";
import type { Session } from "../client/client.ts";
import type { Link, RemoteConnection } from "../client/remote.ts";
import type { Entry } from "../protocol/entry.ts";
import type { Update } from "../protocol/events.ts";
import { isOpen, type Receipt } from "../protocol/receipt.ts";
import { CoxswainError, messageOf } from "../protocol/refusal.ts";
import type { Approval, ApprovalAnswer } from "../protocol/status.ts";
import { remark, write } from "./output.ts";
import { quitSignal } from "./signals.ts";

const OFFLINE_LIMIT_MS = 30_000;

/**
 * Looks after a `send` while it waits: reports the run on standard error, asks for approvals, and
 * ends the wait when no answer is going to come.
 */
export class Attendant {
  readonly canAsk = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  /** The latest receipt of the input. */
  receipt: Receipt | undefined;
  readonly #session: Session;
  readonly #id: string;
  readonly #remote: RemoteConnection | undefined;
  readonly #isLocal: boolean;
  readonly #ended: Promise<never>;
  #end: (error: CoxswainError) => void = () => {};
  #unwatch: (() => void) | undefined;
  #offlineTimer: NodeJS.Timeout | undefined;
  #asking: Approval | undefined;
  #midLine = false;

  constructor(
    session: Session,
    id: string,
    { remote, isLocal }: { remote?: RemoteConnection; isLocal: boolean },
  ) {
    this.#session = session;
    this.#id = id;
    this.#remote = remote;
    this.#isLocal = isLocal;
    this.#ended = new Promise((_, reject) => (this.#end = reject));
    this.#ended.catch(() => {});
  }

  async start(): Promise<void> {
    const left = this.#remote
      ? `The run goes on: \`coxswain send --session ${this.#session.key} /stop\` ends it.`
      : this.#howToResume();
    quitSignal().addEventListener("abort", () => this.#giveUp(`Interrupted. ${left}`));
    this.#remote?.onLink((link) => this.#linkChanged(link));
    if (this.canAsk) {
      // Not in raw mode, so that the terminal still edits the line and turns Ctrl-C into a signal.
      createInterface({ input: process.stdin, terminal: false }).on("line", (line) => this.#answer(line));
    }
    this.#unwatch = await this.#session.watch((event) => {
      if (event.type === "update") this.#hear(event);
    });
  }

  /** Settles as `work` does, unless the wait is ended first. */
  wait<T>(work: Promise<T>): Promise<T> {
    return Promise.race([work, this.#ended]);
  }

  writeAnswer(text: string): void {
    write(text);
    this.#midLine = !text.endsWith("\n");
  }

  stop(): void {
    if (this.#midLine) this.writeAnswer("\n");
    this.#unwatch?.();
    clearTimeout(this.#offlineTimer);
  }

  #hear({ entries, receipts, status, snapshot }: Update): void {
    this.receipt = receipts.findLast(({ id }) => id === this.#id) ?? this.receipt;
    if (!this.receipt) return;
    for (const entry of snapshot ? [] : entries) {
      if (entry.runId === this.receipt.runId) this.#report(entry);
    }
    if (!isOpen(this.receipt)) return;

    if (status.pause && (!status.run || status.run.activity === "paused")) {
      this.#giveUp(`No answer yet, because the session is paused. ${this.#howToResume()}`);
    }
    const [approval] = status.approvals;
    if (this.canAsk && approval?.id !== this.#asking?.id) this.#ask(approval);
  }

  #report(entry: Entry): void {
    if (entry.type === "notice") this.#remark(`[${entry.level}] ${entry.text}`);
    if (entry.type === "result") this.#remark(`[${entry.name} ${entry.outcome}] ${entry.title}`);
  }

  #ask(approval: Approval | undefined): void {
    this.#asking = approval;
    if (!approval) return;
    this.#remark(`${approval.tool} needs approval: ${approval.title}`);
    process.stderr.write("Allow it? [y]es, [a]lways, [n]o: ");
  }

  #answer(line: string): void {
    if (!this.#asking) return;
    const answer = answerIn(line.trim());
    if (!answer) process.stderr.write("Type y, a or n: ");
    else this.#session.approve(this.#asking.id, answer).catch((error) => this.#remark(messageOf(error)));
  }

  #linkChanged(link: Link): void {
    if (link.state === "refused") this.#end(link.error);
    if (link.state === "online") {
      clearTimeout(this.#offlineTimer);
      this.#offlineTimer = undefined;
    }
    if (link.state !== "offline" || this.#offlineTimer) return;
    this.#remark("[offline] Reconnecting…");
    const next = `Once it is back, send the same text with --id ${this.#id} to get the answer.`;
    this.#offlineTimer = setTimeout(() => this.#giveUp(`${link.error.message} ${next}`), OFFLINE_LIMIT_MS);
  }

  #howToResume(): string {
    const command = `coxswain ${this.#isLocal ? "chat" : "send"} --session ${this.#session.key} /resume`;
    return `The message is kept, and \`${command}\` goes on with it.`;
  }

  #giveUp(message: string): void {
    this.#end(new CoxswainError("unavailable", message));
  }

  #remark(line: string): void {
    // The answer's own bytes stay as they are, so the break goes to standard error.
    remark(this.#midLine && process.stdout.isTTY ? `\n${line}` : line);
  }
}

function answerIn(line: string): ApprovalAnswer | undefined {
  if (/^y(es)?$/i.test(line)) return "once";
  if (/^a(lways)?$/i.test(line)) return "always";
  return /^no?$/i.test(line) ? "deny" : undefined;
}
