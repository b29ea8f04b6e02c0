interface Due {
  at: number;
  fire?: () => void;
  recurs: boolean;
}

export const START = Date.UTC(2030, 0, 1);

/** Virtual time. One thing happens at a time, and all that follows from it at once happens before the next. */
export class Timeline {
  now = START;
  /** The latest first. */
  readonly #due: Due[] = [];

  /** Whether all that is left recurs for ever, as a cluster's sweeps do. */
  get isIdle(): boolean {
    return this.#due.every(({ fire, recurs }) => recurs || !fire);
  }

  /** Returns a function that cancels it. */
  after(ms: number, fire: () => void, recurs = false): () => void {
    const due: Due = { at: this.now + ms, fire, recurs };
    let index = this.#due.length;
    while (index > 0 && this.#due[index - 1].at <= due.at) index--;
    this.#due.splice(index, 0, due);
    return () => {
      due.fire = undefined;
    };
  }

  /** Resolves once `isOver` says so, or nothing is left to happen. */
  runUntil(isOver: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      // A tick that is queued from a microtask runs only once every promise has gone as far as it can.
      const afterPromises = () => process.nextTick(step);
      const step = () => {
        try {
          if (isOver() || !this.#fireNext()) resolve();
          else Promise.resolve().then(afterPromises);
        } catch (error) {
          reject(error);
        }
      };
      Promise.resolve().then(afterPromises);
    });
  }

  #fireNext(): boolean {
    for (let due = this.#due.pop(); due; due = this.#due.pop()) {
      if (!due.fire) continue;
      this.now = due.at;
      due.fire();
      return true;
    }
    return false;
  }
}
