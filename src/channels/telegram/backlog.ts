/** Asking Telegram for an update confirms all before it, so the offset never passes one that is not stored. */
import type { Update } from "grammy/types";

/** After this the others are fetched again, so that one chat's download holds up no other chat's `/stop`. */
const PATIENCE_MS = 500;

interface Hearing {
  isDone: boolean;
  done: Promise<void>;
}

export class Backlog {
  readonly #hear: (update: Update) => Promise<void>;
  #unconfirmed = new Map<number, Hearing>();

  constructor(hear: (update: Update) => Promise<void>) {
    this.#hear = hear;
  }

  /** Hears those that are new, and resolves to the offset for the next poll. */
  async take(updates: Update[]): Promise<number | undefined> {
    const known = this.#unconfirmed;
    this.#unconfirmed = new Map(
      updates.map((update) => [update.update_id, known.get(update.update_id) ?? this.#start(update)]),
    );

    await new Promise<void>((resolve, reject) => {
      const timer = setTimeout(resolve, PATIENCE_MS);
      Promise.all([...this.#unconfirmed.values()].map(({ done }) => done))
        .then(() => resolve(), reject)
        .finally(() => clearTimeout(timer));
    });

    const last = updates.at(-1);
    const unstored = updates.find(({ update_id }) => !this.#unconfirmed.get(update_id)?.isDone);
    return unstored?.update_id ?? (last && last.update_id + 1);
  }

  #start(update: Update): Hearing {
    const hearing: Hearing = {
      isDone: false,
      done: this.#hear(update).then(() => {
        hearing.isDone = true;
      }),
    };
    return hearing;
  }
}
