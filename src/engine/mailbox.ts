import type { Event, Verdict } from "../core/events.ts";
import type { Refusal } from "../protocol/refusal.ts";
import type { Blob } from "./ports/store.ts";

/** `since` is the version that the event was decided on. */
export type Outcome = Verdict & { since?: number };

export interface Item {
  event: Event;
  /** Stored in the same commit, if the event is accepted. */
  blobs?: readonly Blob[];
  resolve(outcome: Outcome): void;
}

/** Bounds one transaction, and the time that one session keeps the others waiting. */
const MOST_IN_A_BATCH = 256;

/** The events that wait for a session's next decision. They leave only once it is committed. */
export class Mailbox {
  #items: Item[] = [];

  get isEmpty(): boolean {
    return this.#items.length === 0;
  }

  add(event: Event, blobs?: readonly Blob[]): Promise<Outcome> {
    return new Promise((resolve) => this.#items.push({ event, blobs, resolve }));
  }

  peek(): Item[] {
    return this.#items.slice(0, MOST_IN_A_BATCH);
  }

  /** Answers the first events, in order. */
  answer(verdicts: readonly Verdict[], since: number): void {
    for (const [index, item] of this.#items.splice(0, verdicts.length).entries()) {
      item.resolve({ ...verdicts[index], since });
    }
  }

  /** Refuses the events that match, or all of them. */
  refuse(refusal: Refusal, matches: (item: Item) => boolean = () => true): void {
    const refused = this.#items.filter(matches);
    this.#items = this.#items.filter((item) => !matches(item));
    for (const item of refused) item.resolve({ refusal });
  }
}
