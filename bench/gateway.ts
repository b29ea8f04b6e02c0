/** The gateway beside OpenClaw's: start, memory, a message's way to the model, and runs a second. */
import { setTimeout as delay } from "node:timers/promises";
import type { Figure, Unit } from "./figures.ts";
import { installOpenClaw } from "./peers/openclaw.ts";
import { type Conversation, timeToModel } from "./rig/contestant.ts";
import { installCoxswain } from "./rig/coxswain.ts";
import { type Model, startModel } from "./rig/model.ts";
import { CHUNK, scripted, USUAL_REPLY } from "./rig/script.ts";
import { type Installation, type Server, startServer } from "./rig/server.ts";
import { median, now, sample } from "./statistics.ts";
import { suite } from "./suite.ts";

const LOAD = { sessions: 32, turns: 3, atLeastMs: 10_000 };
const SETTLE_MS = 2000;
const ANSWER = CHUNK.repeat(USUAL_REPLY.chunks);

interface Results {
  startMs: number;
  memoryMb: number;
  toModelMs: number;
  runsPerSecond: number;
}

async function runUsual(conversation: Conversation): Promise<void> {
  const answer = await conversation.run(scripted(USUAL_REPLY));
  if (answer !== ANSWER) throw new Error(`A run answered ${JSON.stringify(answer)}.`);
}

async function measure(model: Model, installation: Installation, starts: number): Promise<Results> {
  // The first start makes the state folder and fills the caches.
  const earlier = await sample({ warmUps: 1, count: starts - 1 }, async () => {
    const server = await startServer(installation);
    await server.stop();
    return server.startMs;
  });
  const server = await startServer(installation);
  await runUsual(server.socket.conversation());
  await delay(SETTLE_MS);
  const results = {
    startMs: median([...earlier, server.startMs]),
    memoryMb: await server.memoryMb(),
    toModelMs: await messageToModelMs(model, server.socket.conversation()),
    runsPerSecond: await runsPerSecond(server),
  };
  await server.stop();
  return results;
}

async function messageToModelMs(model: Model, conversation: Conversation): Promise<number> {
  const times = await sample({ warmUps: 5, count: 20 }, async () => {
    // Whatever follows the last run's answer is over by then.
    await delay(100);
    return timeToModel(model, conversation.run);
  });
  return median(times);
}

/** Each client takes whole conversations, so the work is the same however many of them a gateway gets through. */
async function runsPerSecond({ socket }: Server): Promise<number> {
  const startedAt = now();
  let runs = 0;
  const client = async (): Promise<void> => {
    while (now() - startedAt < LOAD.atLeastMs) {
      const conversation = socket.conversation();
      await sample({ count: LOAD.turns }, () => runUsual(conversation));
      runs += LOAD.turns;
    }
  };
  await Promise.all(Array.from({ length: LOAD.sessions }, client));
  return runs / ((now() - startedAt) / 1000);
}

await suite(import.meta.url, async () => {
  const model = await startModel();
  const ours = await measure(model, await installCoxswain(model), 9);
  const installed = await installOpenClaw(model);
  const theirs = installed && (await measure(model, installed, 3));
  model.close();

  const figure = (measure: string, key: keyof Results, unit: Unit, timesBetter: number): Figure => ({
    measure,
    unit,
    value: ours[key],
    against: { name: "OpenClaw", value: theirs?.[key] },
    target: { timesBetter },
  });
  return [
    figure("Runs a second through the gateway", "runsPerSecond", "runs/s", 100),
    figure("Message to model request, p50", "toModelMs", "ms", 50),
    figure("Start to first connection", "startMs", "ms", 40),
    figure("Memory after one run", "memoryMb", "MB", 12),
  ];
});
