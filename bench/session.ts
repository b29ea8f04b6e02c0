/** A long history and a long queue should cost nothing extra, and neither should a sub-agent's report. */
import { setTimeout as delay } from "node:timers/promises";
import type { Session } from "../src/client/client.ts";
import type { Figure } from "./figures.ts";
import { timeToModel } from "./rig/contestant.ts";
import { connectTo, installCoxswain } from "./rig/coxswain.ts";
import { type Model, startModel } from "./rig/model.ts";
import { comparePairs, type Pair, type Times } from "./rig/pairs.ts";
import { scripted, streamFor } from "./rig/script.ts";
import { type Server, startServer } from "./rig/server.ts";
import { holdPaused, queueFollowUps } from "./rig/sessions.ts";
import { newSessionKey } from "./rig/socket.ts";
import { median, now, sample, timed } from "./statistics.ts";
import { suite } from "./suite.ts";

const MESSAGES = { stored: 10_000, inContext: 200 };
/** A session's fourth cut within 10 s is held back, so the steers are spread over several sessions. */
const PAIRS = 3;
const STEERS_EACH = 3;
/** Long enough for a parent to have gone idle. */
const PAUSE_MS = 60;
const WAITING = { few: 10, many: 1000 };

/** `/new` empties the context, and leaves the transcript whole. */
async function sessionWith(messages: number, { socket }: Server): Promise<string> {
  const key = newSessionKey();
  const { run } = socket.conversation(key);
  for (let left = messages; left > 0; left -= 2) {
    const isDue = left === MESSAGES.inContext || (left > MESSAGES.inContext && left % 20 === 0);
    if (isDue) await run("/new");
    await run(`Question ${left}: when is high water?`);
  }
  return key;
}

async function timeOpening(session: Session): Promise<Times> {
  return { Open: await timed(async () => (await session.watch(() => {}))()) };
}

async function timeSteering(model: Model, session: Session): Promise<Times> {
  const startedAt = now();
  const mark = model.mark();
  const task = await session.send(scripted({ ...streamFor(10_000), mark: mark.id }));
  const acceptMs = now() - startedAt;
  await mark.seen;
  await delay(100);
  const steerMs = await timeToModel(model, session.steer, {});
  await task.answer();
  return { "Accept an input": acceptMs, "Deliver a steer": steerMs };
}

async function longSessions(model: Model): Promise<Figure[]> {
  const installation = await installCoxswain(model);
  const filling = await startServer(installation);
  const keys = await Promise.all(
    Array.from({ length: PAIRS }, async () => ({
      easy: await sessionWith(MESSAGES.inContext, filling),
      hard: await sessionWith(MESSAGES.stored, filling),
    })),
  );
  await filling.stop();

  // After a restart, so that nothing of the sessions is in memory.
  const server = await startServer(installation);
  const client = await connectTo(server);
  await sample({ count: 5 }, () => timeSteering(model, client.session(newSessionKey())));
  const rounds = async (count: number, trial: (session: Session) => Promise<Times>): Promise<Pair[]> => {
    const pairs: Pair[] = [];
    for (const { easy, hard } of Array(count).fill(keys).flat()) {
      pairs.push({ easy: await trial(client.session(easy)), hard: await trial(client.session(hard)) });
    }
    return pairs;
  };
  const opening = await rounds(5, timeOpening);
  const steering = await rounds(STEERS_EACH, (session) => timeSteering(model, session));
  await client.close();
  await server.stop();

  const names = { hard: `${MESSAGES.stored.toLocaleString("en")} stored messages`, easy: "New session" };
  return [opening, steering].flatMap((pairs) => comparePairs(pairs, names, { within: 2 }));
}

/** Leaves the queue as long as it found it. */
async function timeQueueOperations(session: Session, waiting: number): Promise<Times> {
  const addedAt = now();
  const { id } = await session.send("And then this.", { queueMode: "followup" });
  const times = {
    Queue: now() - addedAt,
    Edit: await timed(() => session.edit(id, "No, this.")),
    Move: await timed(() => session.move(id, waiting / 2)),
    "List ten": await timed(() => session.inputs({ limit: 10 })),
    Withdraw: await timed(() => session.withdraw(id)),
  };
  const other = await session.send("And this at once.", { queueMode: "followup" });
  const promoteMs = await timed(() => session.promote(other.id));
  await session.withdraw(other.id);
  return { ...times, Promote: promoteMs };
}

async function longQueues(model: Model, server: Server): Promise<Figure[]> {
  const client = await connectTo(server);
  // The session is paused, so that a promoted input stays in the queue.
  const queueOf = async (waiting: number): Promise<() => Promise<Times>> => {
    const session = client.session(newSessionKey());
    await holdPaused(model, session);
    await queueFollowUps(session, waiting - 1);
    return () => timeQueueOperations(session, waiting);
  };
  const [few, many] = [await queueOf(WAITING.few), await queueOf(WAITING.many)];
  const pairs = await sample({ warmUps: 20, count: 101 }, async () => ({
    easy: await few(),
    hard: await many(),
  }));
  await client.close();
  const names = {
    hard: `${WAITING.many.toLocaleString("en")} inputs waiting`,
    easy: `${WAITING.few} waiting`,
  };
  return comparePairs(pairs, names, { within: 2 });
}

/**
 * From the last byte of a reply until another session's model has it. The reply is itself a script,
 * and `handOver` has a session give it.
 */
async function timeHandOver(model: Model, handOver: (task: string) => Promise<unknown>): Promise<number> {
  const [finished, arrived] = [model.mark(), model.mark()];
  await handOver(scripted({ say: scripted({ mark: arrived.id }), everyMs: PAUSE_MS, endMark: finished.id }));
  const ms = (await arrived.seen) - (await finished.seen);
  await delay(PAUSE_MS);
  return ms;
}

/** A report leaves only once its sub-agent's run has ended, so its match is a message that waits for the same. */
async function reports(model: Model, server: Server): Promise<Figure[]> {
  const client = await connectTo(server);
  const trials = await sample({ warmUps: 10, count: 31 }, async () => {
    const [parent, other] = [client.session(newSessionKey()), client.session(newSessionKey())];
    const spawn = (task: string): Promise<unknown> =>
      parent.send(scripted({ call: { name: "sessions_spawn", args: { task } } }));
    const relay = async (task: string): Promise<unknown> =>
      parent.send(await (await other.send(task)).answer());
    return {
      report: await timeHandOver(model, spawn),
      relayed: await timeHandOver(model, relay),
      message: await timeToModel(model, parent.send, {}),
    };
  });
  await client.close();
  const medianOf = (key: keyof (typeof trials)[number]): number => median(trials.map((trial) => trial[key]));
  const report = {
    measure: "A sub-agent's last byte to its idle parent's model",
    unit: "ms",
    value: medianOf("report"),
  } as const;
  return [
    {
      ...report,
      against: { name: "Passed on as a message", value: medianOf("relayed") },
      target: { within: 1 },
    },
    { ...report, against: { name: "The message alone", value: medianOf("message") } },
  ];
}

await suite(import.meta.url, async () => {
  const model = await startModel();
  const figures = await longSessions(model);
  const server = await startServer(await installCoxswain(model), ["coxswain-native"]);
  figures.push(...(await longQueues(model, server)), ...(await reports(model, server)));
  await server.stop();
  model.close();
  return figures;
});
