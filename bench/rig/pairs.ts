import type { Figure, Target } from "../figures.ts";
import { median } from "../statistics.ts";

/** The times of one trial, by what was done. */
export type Times = Record<string, number>;

export interface Pair {
  easy: Times;
  hard: Times;
}

/** Take the two sides of each pair back to back, so that a change in the machine's pace falls on both. */
export function comparePairs(pairs: Pair[], names: { hard: string; easy: string }, target: Target): Figure[] {
  const medianOf = (side: keyof Pair, what: string): number =>
    median(pairs.flatMap((pair) => pair[side][what] ?? []));
  return Object.keys(pairs[0]?.hard ?? {}).map((what) => ({
    measure: `${what}, ${names.hard}`,
    unit: "ms",
    value: medianOf("hard", what),
    against: { name: names.easy, value: medianOf("easy", what) },
    target,
  }));
}
