/** One prompt on a harness: turns what the harness does into facts for the core, in order. */
import type { Prompting } from "../core/state.ts";
import type { Task } from "../core/work.ts";
import type { Part } from "../protocol/entry.ts";
import type { Receipt } from "../protocol/receipt.ts";
import type { ApprovalAnswer } from "../protocol/status.ts";
import type { HarnessRequest, PromptListener } from "./ports/harness.ts";
import { type Desk, type Emit, emitterOf, type Handle } from "./work/desk.ts";

export class Prompt implements Handle {
  readonly done: Promise<void>;
  readonly #desk: Desk;
  readonly #task: Task & { kind: "prompt" };
  readonly #questions = new Map<string, (answer: ApprovalAnswer) => void>();
  #turn: Promise<unknown> = Promise.resolve();
  /** What has streamed since the last stored piece. */
  #parts: (Part & { type: "text" | "reasoning" })[] = [];
  #emit: Emit | undefined;
  #asks = 0;

  constructor(desk: Desk, task: Task & { kind: "prompt" }, signal: AbortSignal) {
    this.#desk = desk;
    this.#task = task;
    signal.addEventListener("abort", () => {
      void this.#inTurn(() => this.#flush());
      for (const answer of this.#questions.values()) answer("deny");
    });
    this.done = this.#run(signal);
  }

  changed(): void {
    for (const [id, resolve] of this.#questions) {
      const asked = this.#phase?.approvals.find((approval) => approval.id === id);
      if (asked && !asked.answer) continue;
      this.#questions.delete(id);
      resolve(asked?.answer ?? "deny");
    }
  }

  async offer(input: Receipt): Promise<void> {
    const outcome = (await this.#desk.options.harnesses?.offer(this.#request([input]))) ?? "declined";
    await this.#inTurn(async () => {
      await this.#flush();
      await this.#desk.tell({
        type: "harness-answered",
        attempt: this.#task.attempt,
        inputId: input.id,
        outcome,
      });
    });
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { attempt, inputs, resumed } = this.#task;
    const outcome = (await this.#desk.options.harnesses?.prompt(
      { ...this.#request(inputs), resumed },
      this.#listener(),
      signal,
    )) ?? { end: "failed", message: "This engine has no harnesses." };
    await this.#inTurn(async () => {
      await this.#flush();
      await this.#desk.tell({ type: "harness-ended", attempt, outcome });
    });
  }

  #listener(): PromptListener {
    const desk = this.#desk;
    const { attempt } = this.#task;
    return {
      opened: (session) => this.#inTurn(() => desk.tell({ type: "harness-opened", attempt, ...session })),
      delta: (stream, text) => this.#inTurn(() => this.#stream(stream, text)),
      callStarted: ({ title, ...call }) => this.#inTurn(() => this.#flush({ type: "call", ...call }, title)),
      callEnded: (callId, result) =>
        this.#inTurn(() => desk.tell({ type: "harness-call-ended", attempt, callId, result })),
      ask: (request) => new Promise((resolve) => this.#inTurn(() => this.#ask(request, resolve))),
      notice: (text) => this.#inTurn(() => desk.tell({ type: "notice", text })),
    };
  }

  #stream(type: "text" | "reasoning", text: string): void {
    const phase = this.#phase;
    if (!phase) return;
    const last = this.#parts.at(-1);
    if (last?.type === type) last.text += text;
    else this.#parts.push({ type, text });
    this.#emit ??= emitterOf(this.#desk, this.#task.runId, phase.segment);
    this.#emit(type, text);
  }

  async #flush(call?: Part, title?: string): Promise<void> {
    const parts = call ? [...this.#parts, call] : this.#parts;
    if (parts.length === 0) return;
    this.#parts = [];
    this.#emit = undefined;
    await this.#desk.tell({ type: "harness-said", attempt: this.#task.attempt, parts, title });
  }

  async #ask(
    request: { tool: string; title: string },
    resolve: (answer: ApprovalAnswer) => void,
  ): Promise<void> {
    const { attempt } = this.#task;
    const before = this.#phase?.approvals.length ?? 0;
    await this.#desk.tell({ type: "harness-asked", attempt, ask: attempt * 100 + this.#asks++, ...request });
    const asked = this.#desk.state.session.run?.ending ? undefined : this.#phase?.approvals[before];
    if (!asked) return resolve("deny");
    this.#questions.set(asked.id, resolve);
    this.changed();
  }

  #request(inputs: readonly Receipt[]): HarnessRequest {
    const { key, options, state } = this.#desk;
    const { workspace, harness: binding } = state.session;
    if (!binding) throw new Error("a prompt was ordered in a session with no harness");
    return {
      sessionKey: key,
      workspace,
      binding,
      inputs: inputs.flatMap(({ kind, ...input }) => (kind === "command" ? [] : [{ ...input, kind }])),
      readBlob: (id) => options.store.blob(key, id),
    };
  }

  get #phase(): Prompting | undefined {
    const phase = this.#desk.state.session.run?.phase;
    return phase?.name === "prompting" && phase.attempt === this.#task.attempt ? phase : undefined;
  }

  #inTurn(step: () => unknown): Promise<unknown> {
    this.#turn = this.#turn.then(step);
    return this.#turn;
  }
}
