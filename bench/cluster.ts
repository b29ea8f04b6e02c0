/** Real gateways on a throwaway PostgreSQL with fsync on, all on this machine with the model and the clients. */
import { type Fleet, type Node, openFleet } from "../test/cluster/fleet.ts";
import { gate } from "../test/support/mock-provider.ts";
import {
  HAS_POSTGRES,
  HOW_TO_GET_POSTGRES,
  type Postgres,
  sql,
  startPostgres,
} from "../test/support/postgres.ts";
import type { Figure } from "./figures.ts";
import { median, now, sample, timed } from "./statistics.ts";
import { skip, suite } from "./suite.ts";

const STEERS = { count: 100, warmUps: 20 };
const ORPHANS = 1000;
const SESSIONS = 120;
const RUNS_EACH = { count: 15, warmUps: 5 };

async function withNodes<T>(
  postgres: Postgres,
  count: number,
  measure: (fleet: Fleet, nodes: Node[], url: string) => Promise<T>,
): Promise<T> {
  const url = await postgres.newDatabase();
  const fleet = await openFleet({
    store: { url },
    agents: { maxConcurrent: ORPHANS },
    mock: { record: false },
  });
  try {
    return await measure(fleet, await fleet.start(count), url);
  } finally {
    await fleet.close();
  }
}

/** From sending `/steer` to the model's receiving it, while `owner` streams a reply. */
async function steerMs({ mock }: Fleet, owner: Node, steerer: Node): Promise<number> {
  const samples = await sample(STEERS, async (index) => {
    const key = `steered-${index}`;
    const [streaming, answering] = [gate(), gate()];
    mock.script(["Half ", streaming], [answering, "Changed."]);
    const watching = await runsOf(owner, key);
    await owner.send(key, "task");
    await streaming.reached;

    const steered = mock.next();
    const sentAt = performance.now();
    await steerer.send(key, "/steer go left");
    const { receivedAt, lastUserText } = await steered;
    if (!lastUserText.includes("go left")) throw new Error("The model did not get the steer.");
    const ended = watching.nextEnd();
    answering.open();
    await ended;
    watching.stop();
    return receivedAt - sentAt;
  });
  return median(samples);
}

async function runsOf(node: Node, key: string): Promise<{ nextEnd(): Promise<void>; stop(): void }> {
  let ended = (_outcome: string): void => {};
  const stop = await node.connection.watch(key, (event) => {
    if (event.type !== "update") return;
    for (const entry of event.entries) if (entry.type === "run-end") ended(entry.outcome);
  });
  const nextEnd = (): Promise<void> =>
    new Promise((resolve, reject) => {
      ended = (outcome) => (outcome === "answered" ? resolve() : reject(new Error(`A run was ${outcome}.`)));
    });
  return { nextEnd, stop };
}

/** From `kill -9` of the node that has all the runs, until the model has been asked again for each. */
async function resumeMs(fleet: Fleet, victim: Node): Promise<number> {
  const { mock } = fleet;
  const keys = Array.from({ length: ORPHANS }, (_, index) => `orphan-${index}`);
  const allAsked = (): Promise<unknown> => {
    const missing = new Set(keys);
    return mock.waitFor(({ lastUserText }) => missing.delete(lastUserText) && missing.size === 0);
  };
  mock.onRequest(() => ["Half ", gate()]);
  await Promise.all([allAsked(), ...keys.map((key) => victim.send(key, key))]);

  // Only now, or they would have taken their share.
  await fleet.start(2);
  return timed(() => Promise.all([allAsked(), victim.kill("SIGKILL")]));
}

/** Each session sends to one node, and sends again when its run has ended. */
async function throughput(nodes: Node[], url: string): Promise<{ perSecond: number; statements: number }> {
  const sessions = await Promise.all(
    Array.from({ length: SESSIONS }, async (_, index) => {
      const [node, key] = [nodes[index % nodes.length], `busy-${index}`];
      const { nextEnd } = await runsOf(node, key);
      return (text: string) => Promise.all([nextEnd(), node.send(key, text)]);
    }),
  );
  const round = (name: string, count: number): Promise<unknown> =>
    Promise.all(sessions.map((run) => sample({ count }, (index) => run(`${name} ${index}`))));

  await round("warm-up", RUNS_EACH.warmUps);
  await sql(url, "CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()");
  const startedAt = now();
  await round("run", RUNS_EACH.count);
  const seconds = (now() - startedAt) / 1000;
  const [{ calls }] = await sql(url, "SELECT sum(calls)::float8 AS calls FROM pg_stat_statements");
  const runs = SESSIONS * RUNS_EACH.count;
  return { perSecond: runs / seconds, statements: calls / runs };
}

async function measureAll(postgres: Postgres): Promise<Figure[]> {
  const alone = await withNodes(postgres, 1, (fleet, [node]) => steerMs(fleet, node, node));
  const across = await withNodes(postgres, 2, (fleet, [owner, other]) => steerMs(fleet, owner, other));
  const resumed = await withNodes(postgres, 1, (fleet, [victim]) => resumeMs(fleet, victim));
  const figures: Figure[] = [
    {
      measure: "Steer across nodes, p50",
      unit: "ms",
      value: across,
      against: { name: "One node on PostgreSQL", value: alone },
      target: { within: 3 },
    },
    { measure: "1,000 runs resumed after kill -9", unit: "ms", value: resumed, target: { atMost: 3000 } },
  ];
  for (const [index, name] of ["one node", "two nodes", "three nodes"].entries()) {
    const { perSecond, statements } = await withNodes(postgres, index + 1, (_, nodes, url) =>
      throughput(nodes, url),
    );
    figures.push(
      { measure: `Runs on PostgreSQL, ${name}`, unit: "runs/s", value: perSecond },
      { measure: `Database statements a run, ${name}`, unit: "", value: statements },
    );
  }
  return figures;
}

await suite(import.meta.url, async () => {
  if (!HAS_POSTGRES) {
    skip(`several nodes: ${HOW_TO_GET_POSTGRES}`);
    return [];
  }
  const postgres = await startPostgres({ shared_preload_libraries: "pg_stat_statements" });
  return measureAll(postgres).finally(postgres.close);
});
