import { type ReplyEntry, textOf } from "../protocol/entry.ts";
import type { Delta } from "../protocol/events.ts";

/**
 * Turns deltas, and the entries that replace them, into text for an output that can only be
 * appended to. Each method returns what is new. A blank line separates replies.
 */
export class ReplyStream {
  #attempt: number | undefined;
  #length = 0;
  /** Leading white space, held back because a reply that has nothing else is left out. */
  #held: string | undefined;
  #separator = "";

  delta({ attempt, offset, text }: Delta): string {
    return this.#advance(attempt, offset, text);
  }

  reply({ attempt, parts }: ReplyEntry): string {
    const rest = this.#advance(attempt, 0, textOf(parts));
    this.#attempt = undefined;
    return rest;
  }

  #advance(attempt: number, offset: number, text: string): string {
    if (attempt !== this.#attempt) {
      this.#attempt = attempt;
      this.#length = 0;
      this.#held = this.#separator;
    }
    // After a gap, the entry supplies the rest.
    if (offset > this.#length) return "";
    const fresh = text.slice(this.#length - offset);
    this.#length += fresh.length;
    if (this.#held === undefined) return fresh;

    const opening = this.#held + fresh;
    this.#held = fresh.trim() === "" ? opening : undefined;
    if (this.#held !== undefined) return "";
    this.#separator = "\n\n";
    return opening;
  }
}
