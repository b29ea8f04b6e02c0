import type { HarnessSession } from "../../engine/ports/harness.ts";
import { CoxswainError } from "../../protocol/refusal.ts";
import type { Harness } from "./catalog.ts";
import type { LiveSession, SessionOptions } from "./session.ts";

/** The place of one session's process. A new process starts only once the last has gone. */
export class Slot {
  /** How many prompts and commands are using it. */
  users = 0;
  idleTimer: NodeJS.Timeout | undefined;
  live: LiveSession | undefined;
  #isClosed = false;
  #latest: Promise<unknown>;

  /** `after` is the closing of the session's former slot. */
  constructor(after: Promise<unknown> = Promise.resolve()) {
    this.#latest = after;
  }

  ready(harness: Harness, session: HarnessSession, options: SessionOptions): Promise<LiveSession> {
    const ready = this.#latest.then(() => this.#ready(harness, session, options));
    this.#latest = ready.catch(() => {});
    return ready;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.idleTimer);
    await Promise.all([this.live?.stop(), this.#latest]);
  }

  async #ready(harness: Harness, session: HarnessSession, options: SessionOptions): Promise<LiveSession> {
    await this.live?.cancelling;
    if (this.live?.serves(session)) return this.live;
    await this.live?.stop();
    const { LiveSession } = await import("./session.ts");
    const live = await LiveSession.launch(harness, session.workspace, options);
    this.live = live;
    try {
      if (this.#isClosed)
        throw new CoxswainError("unavailable", `${harness.name} was closed while it started.`);
      await live.start(session.binding.sessionId);
      return live;
    } catch (error) {
      await live.stop();
      throw error;
    }
  }
}
