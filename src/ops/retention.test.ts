import { expect, it } from "vitest";
import { commitOf, range, receipt } from "../../test/store/fixtures.ts";
import { startRig } from "../../test/support/rig.ts";
import { prune } from "./retention.ts";

const CUTOFF = 1000;

it("deletes old idle sessions with their sub-agents, and keeps any with work or a recent sub-agent", async () => {
  const { service, database: store } = await startRig();
  const add = (key, updatedAt, session = {}, parts = {}) =>
    store.commit(commitOf(key, 1, { session: { updatedAt, ...session }, ...parts }));
  const withChild = { last: { seq: 0, input: 0, attempt: 0, job: 0, child: 1 } };
  const childOf = (sessionKey) => ({ parent: { sessionKey, depth: 1, shownApprovals: [] } });
  await Promise.all([
    ...range(1, 250).map((n) => add(`old-${n}`, n % 7)),
    add("recent", CUTOFF, withChild),
    add("recent:sub:1", 1, childOf("recent")),
    add("paused", 1, { pause: "by-request" }, { receipts: [receipt(1)], waiting: 1 }),
    add("parent", 1, withChild),
    add("parent:sub:1", 1, childOf("parent")),
    add("visited", 1, withChild),
    add("visited:sub:1", CUTOFF + 1, childOf("visited")),
  ]);

  expect(await prune({ service, store }, CUTOFF)).toBe(251);
  const kept = (await store.sessions({ prefix: "", limit: 999 })).map(({ session }) => session.key);
  expect(kept.sort()).toEqual(["paused", "recent", "recent:sub:1", "visited", "visited:sub:1"]);
});
