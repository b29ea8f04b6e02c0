import { messageOf } from "../../protocol/refusal.ts";
import type { Engine } from "../engine.ts";
import { requestOf } from "../work/model.ts";

const MOST_AT_ONCE = 4;

/** `/btw`: a request beside the run, whose answer is published and never stored. */
export class Asides {
  readonly #engine: Engine;
  readonly #underWay = new Set<{ sessionKey: string; controller: AbortController }>();

  constructor(engine: Engine) {
    this.#engine = engine;
    engine.signal.addEventListener("abort", () => {
      for (const { controller } of this.#underWay) controller.abort();
    });
  }

  /** Why the session cannot take a side question now. */
  async obstacle(sessionKey: string): Promise<string | undefined> {
    if ((await this.#engine.peek(sessionKey))?.session.harness) {
      return "A harness keeps its own context, so /btw cannot answer from it. Send a message instead.";
    }
    const count = [...this.#underWay].filter((aside) => aside.sessionKey === sessionKey).length;
    return count < MOST_AT_ONCE
      ? undefined
      : `${count} side questions are being answered. Ask again after those.`;
  }

  async answer(sessionKey: string, id: string, question: string): Promise<void> {
    const aside = { sessionKey, controller: new AbortController() };
    this.#underWay.add(aside);
    const answer = await this.#ask(sessionKey, question, aside.controller.signal).then(
      (text) => ({ text, isError: false }),
      (error: unknown) => ({ text: messageOf(error), isError: true }),
    );
    this.#underWay.delete(aside);
    this.#engine.feed.publish({ type: "aside", sessionKey, id, question, ...answer });
  }

  async #ask(sessionKey: string, question: string, signal: AbortSignal): Promise<string> {
    const engine = this.#engine;
    const session = (await engine.peek(sessionKey))?.session;
    if (!session) throw new Error("The session was deleted.");
    const entries = await engine.entries(sessionKey, session.context.fromSeq, session.last.seq);
    const { setup } = await engine.setups.of(session);
    const request = { ...requestOf(engine.options, session, entries), setup, signal };
    const outcome = await engine.options.runtime.aside(request, question);
    if (!outcome.ok) throw new Error(outcome.failure.message);
    return outcome.value;
  }
}
