/** Time that passes only when a test says so. */
export function virtualClock() {
  let now = 1_800_000_000_000;
  let ids = 0;
  const timers = new Set();
  return {
    timers,
    now: () => now,
    random: () => 0,
    uniqueId: () => `u${String(++ids).padStart(3, "0")}`,
    after(ms, fire) {
      const timer = { at: now + ms, fire };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    /** Fires each timer at its own time, and lets its effects settle before the next. */
    async advance(ms, settle) {
      const end = now + ms;
      for (;;) {
        const [next] = [...timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
        if (!next) break;
        now = Math.max(now, next.at);
        timers.delete(next);
        next.fire();
        await settle();
      }
      now = end;
    },
  };
}
