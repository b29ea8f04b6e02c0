export interface Spread {
  p50: number;
  p95: number;
  p99: number;
  max: number;
}

/** By nearest rank, so each figure is a sample that was really measured. */
export function spreadOf(samples: number[]): Spread {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number): number => {
    const sample = sorted[Math.ceil(share * sorted.length) - 1];
    if (sample === undefined) throw new Error("Nothing was measured.");
    return sample;
  };
  return { p50: at(0.5), p95: at(0.95), p99: at(0.99), max: at(1) };
}

export function median(samples: number[]): number {
  return spreadOf(samples).p50;
}

/** Milliseconds on the system's monotonic clock, which reads the same in every process. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = now();
  await work();
  return now() - startedAt;
}

/** Takes `count` samples one after another, after `warmUps` that are thrown away. */
export async function sample<T>(
  { count, warmUps = 0 }: { count: number; warmUps?: number },
  take: (index: number) => Promise<T>,
): Promise<T[]> {
  const samples: T[] = [];
  for (let index = 0; index < warmUps + count; index++) samples.push(await take(index));
  return samples.slice(warmUps);
}
