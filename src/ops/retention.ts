/** Deletes the sessions that nobody has touched for a while. */
import { setTimeout as delay } from "node:timers/promises";
import type { Log } from "../engine/ports/log.ts";
import type { Store, Versioned } from "../engine/ports/store.ts";
import { messageOf } from "../protocol/refusal.ts";

const PAGE_SIZE = 100;
const DAY_MS = 24 * 60 * 60 * 1000;
const INTERVAL_MS = 60 * 60 * 1000;

/** Prunes now and then hourly, until `signal` aborts. */
export async function enforceRetention(
  store: Store,
  days: number,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    try {
      const deleted = await prune(store, Date.now() - days * DAY_MS, signal);
      if (deleted > 0) log.info({ deleted, days }, "Deleted sessions older than store.retentionDays");
    } catch (error) {
      log.warn({ error: messageOf(error) }, "Old sessions could not be deleted");
    }
    await delay(INTERVAL_MS, undefined, { signal }).catch(() => {});
  }
}

/** Deletes the idle sessions that last changed before `cutoff`, and counts them. */
export async function prune(store: Store, cutoff: number, signal?: AbortSignal): Promise<number> {
  // By version, so that a session which gets an input meanwhile stays.
  async function removeIfExpired(key: string): Promise<boolean> {
    const state = await store.load(key);
    if (!state || state.session.updatedAt >= cutoff || !isIdle(state)) return false;
    return store.remove(key, state.version);
  }

  let deleted = 0;
  let after: { updatedAt: number; key: string } | undefined = { updatedAt: cutoff, key: "" };
  while (after && !signal?.aborted) {
    const page = await store.sessions({ prefix: "", after, limit: PAGE_SIZE });
    const removed = await Promise.all(page.map(({ session }) => removeIfExpired(session.key)));
    deleted += removed.filter(Boolean).length;
    after = page.at(-1)?.session;
    // SQLite answers at once, and would keep everything else waiting.
    await new Promise(setImmediate);
  }
  return deleted;
}

function isIdle({ session, inputs }: Versioned): boolean {
  const { run, jobs, outbox, children, parent } = session;
  const hasWork = run !== undefined || inputs.length + jobs.length + outbox.length > 0;
  return !hasWork && parent?.owed === undefined && children.every(({ state }) => state !== "running");
}
