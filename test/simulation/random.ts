/** The simulation's only source of chance. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed ^ 0x5bd1e995, 0x85ebca6b);
  }

  /** In [0, 1). This is SplitMix32. */
  next(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  weighted<Name extends string>(weights: Record<Name, number>): Name {
    let total = 0;
    for (const name in weights) total += weights[name];
    let left = this.next() * total;
    for (const name in weights) {
      left -= weights[name];
      if (left < 0) return name;
    }
    throw new Error("every weight is zero");
  }

  /**
   * Switches some choices off and makes others common. A rare race needs the same few things to
   * happen again and again, which an even mix almost never gives. The first choice always stays.
   */
  skew<Name extends string>(weights: Record<Name, number>): Record<Name, number> {
    const skewed = { ...weights };
    for (const name of Object.keys(weights).slice(1)) skewed[name] *= this.pick([0, 0, 1, 1, 1, 4]);
    return skewed;
  }
}
