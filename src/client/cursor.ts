import type { Aside, Delta, SessionEvent, Update } from "../protocol/events.ts";

const ASIDE_LOST = "The connection was lost before the answer came. Ask again.";

/** How far a watch has got, so that resuming it repeats nothing. */
export class Cursor {
  version: number | undefined;
  /** Where each attempt's streams end. A resumed watch sends text still streaming from its start. */
  readonly #ends = new Map<number, Partial<Record<Delta["stream"], number>>>();
  /** The side questions that have no answer yet, each with what to say if the link is lost first. */
  readonly #asides = new Map<string, Aside>();

  constructor(since: number | undefined) {
    this.version = since;
  }

  /** The part of `event` that is new. */
  advance(event: SessionEvent): SessionEvent | undefined {
    if (event.type === "delta") return this.#trim(event);
    if (event.type === "update") this.#note(event);
    else this.#asides.delete(event.id);
    return event;
  }

  /** The answer to `/btw` is never sent again, so nobody may be left waiting for one. */
  abandonAsides(): Aside[] {
    const asides = [...this.#asides.values()];
    this.#asides.clear();
    return asides;
  }

  #trim(delta: Delta): Delta | undefined {
    const ends = this.#ends.get(delta.attempt) ?? {};
    const seen = ends[delta.stream] ?? 0;
    const end = delta.offset + delta.text.length;
    if (end <= seen) return undefined;
    ends[delta.stream] = end;
    this.#ends.set(delta.attempt, ends);
    return delta.offset >= seen
      ? delta
      : { ...delta, offset: seen, text: delta.text.slice(seen - delta.offset) };
  }

  #note({ sessionKey, version, snapshot, entries, receipts, status }: Update): void {
    this.version = version;
    for (const { id, command, reply, text } of receipts) {
      if (command !== "btw" || reply) continue;
      const question = text.replace(/^\s*\S+\s*/, "");
      this.#asides.set(id, { type: "aside", sessionKey, id, question, text: ASIDE_LOST, isError: true });
    }
    if (snapshot) this.#ends.clear();
    for (const entry of entries) if (entry.type === "reply") this.#ends.delete(entry.attempt);
    if (!entries.some((entry) => entry.type === "run-end")) return;
    for (const attempt of this.#ends.keys()) {
      if (!status.jobs.some((job) => job.attempt === attempt)) this.#ends.delete(attempt);
    }
  }
}
