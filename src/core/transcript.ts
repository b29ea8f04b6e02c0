/** How inputs and replies enter the transcript, and which of its entries the model reads. */
import { type Entry, type ReplyEntry, textOf, type Usage } from "../protocol/entry.ts";
import type { Receipt } from "../protocol/receipt.ts";
import type { Change } from "./change.ts";
import type { Run, Session } from "./state.ts";
import { excerpt } from "./wording.ts";

const TITLE_LENGTH = 80;
const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1500;

export function estimateTokens(text: string): number {
  return Math.ceil(text.length / CHARACTERS_PER_TOKEN);
}

/** Puts an input into the run's next request. */
export function deliver(change: Change, run: Run, input: Receipt): void {
  appendInput(change, run, input);
  change.revise(input, { state: "delivered", runId: run.id, step: run.step, deliveredAt: change.now });
}

export function appendInput(change: Change, run: Run, input: Receipt): void {
  const { id, kind, sender, text, attachments, quote, dropped } = input;
  if (kind === "command") throw new Error(`command ${id} cannot enter the transcript`);
  const { phase } = run;
  const { context } = change.session;
  const midRun = run.hasAsked === true || (phase.name === "prompting" && phase.opened);
  const entry = change.append({
    type: "input",
    inputId: id,
    kind,
    sender,
    text,
    attachments,
    quote,
    dropped,
    stopped: context.stopped,
    step: run.step,
    midRun,
  });

  if (kind === "message") change.session.title ??= excerpt(text, TITLE_LENGTH) || undefined;
  context.stopped = undefined;
  context.unrepliedFrom ??= entry.seq;
  context.tokens += estimateTokens(text) + estimateTokens(quote ?? "");
  for (const { kind, bytes } of attachments ?? []) {
    context.tokens += kind === "image" ? TOKENS_PER_IMAGE : Math.ceil(bytes / CHARACTERS_PER_TOKEN);
  }
}

export function appendReply(change: Change, run: Run, reply: Omit<ReplyEntry, "type" | "step">): void {
  const { session, moment } = change;
  change.append({ type: "reply", step: run.step, ...reply });
  const text = textOf(reply.parts);
  if (text.trim() === "") return;
  change.post(run.route, {
    kind: "reply",
    text,
    runId: run.id,
    attempt: reply.attempt,
    cut: reply.cut ?? false,
  });

  const owed = session.parent?.owed;
  const { maxToolOutputBytes } = moment.policy.limits;
  if (owed) owed.text = text.length > maxToolOutputBytes ? `${text.slice(0, maxToolOutputBytes)}…` : text;
}

export function countUsage({ usage: totals }: Session, usage: Usage): void {
  totals.requests++;
  totals.input += usage.input;
  totals.output += usage.output;
  totals.cacheRead += usage.cacheRead;
  totals.cacheWrite += usage.cacheWrite;
}

const unsigned = new WeakMap<Entry, Entry>();

/** What the model reads of the entries since `context.fromSeq`: the summary first, and no notices. */
export function contextOf(entries: readonly Entry[], generation: number): Entry[] {
  const summary = entries.findLast((entry) => entry.type === "summary");
  const context: Entry[] = summary ? [summary] : [];
  for (const entry of entries) {
    if (entry.type === "input" || entry.type === "result") context.push(entry);
    if (entry.type === "reply")
      context.push(entry.generation === generation ? entry : withoutSignatures(entry));
  }
  return context;
}

/** A signature binds reasoning to its model and to all that came before it. */
function withoutSignatures(entry: Entry & ReplyEntry): Entry {
  const bare = unsigned.get(entry) ?? {
    ...entry,
    parts: entry.parts.filter((part) => part.type !== "reasoning").map(({ provider, ...part }) => part),
  };
  unsigned.set(entry, bare);
  return bare;
}
