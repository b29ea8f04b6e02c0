import type { EngineOptions } from "./options.ts";

interface Lane {
  size: number;
  holders: Set<string>;
  /** In the order that they asked. */
  waiters: Set<string>;
  /** Former waiters that hold a place and have yet to use it. */
  granted: Set<string>;
}

/** Room for runs. Each depth of sub-agents has its own, so a child never waits for its parent's place. */
export class Lanes {
  readonly #sizes: EngineOptions["maxConcurrent"];
  readonly #wake: (key: string) => void;
  readonly #lanes = new Map<number, Lane>();

  constructor(sizes: EngineOptions["maxConcurrent"], wake: (key: string) => void) {
    this.#sizes = sizes;
    this.#wake = wake;
  }

  get runs(): number {
    return [...this.#lanes.values()].reduce((sum, lane) => sum + lane.holders.size, 0);
  }

  /** Places left for people's sessions. */
  get free(): number {
    const { size, holders } = this.#lane(0);
    return Math.max(0, size - holders.size);
  }

  /** A session whose run has ended goes behind those that wait. */
  hasRoom(key: string, depth: number): boolean {
    const { size, holders, waiters, granted } = this.#lane(depth);
    return granted.has(key) || (waiters.size === 0 && (holders.has(key) || holders.size < size));
  }

  isWaiting(key: string): boolean {
    return [...this.#lanes.values()].some(({ waiters }) => waiters.has(key));
  }

  set(key: string, depth: number, standing: "running" | "waiting" | "idle"): void {
    const { size, holders, waiters, granted } = this.#lane(depth);
    granted.delete(key);
    if (standing === "running") holders.add(key);
    else holders.delete(key);
    if (standing === "waiting") waiters.add(key);
    else waiters.delete(key);

    for (const next of waiters) {
      if (holders.size >= size) break;
      waiters.delete(next);
      holders.add(next);
      granted.add(next);
      this.#wake(next);
    }
  }

  #lane(depth: number): Lane {
    const size = depth === 0 ? this.#sizes.sessions : this.#sizes.subagents;
    const lane = this.#lanes.get(depth) ?? {
      size,
      holders: new Set(),
      waiters: new Set(),
      granted: new Set(),
    };
    this.#lanes.set(depth, lane);
    return lane;
  }
}
