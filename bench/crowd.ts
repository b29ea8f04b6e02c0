/** Steering one node while a thousand replies stream through it to a client. */
import { setTimeout as delay } from "node:timers/promises";
import type { Figure } from "./figures.ts";
import { type Conversation, startRun, timeToModel } from "./rig/contestant.ts";
import { installCoxswain } from "./rig/coxswain.ts";
import { type Model, startModel } from "./rig/model.ts";
import { type Script, streamFor } from "./rig/script.ts";
import { startServer } from "./rig/server.ts";
import { median, sample, spreadOf } from "./statistics.ts";
import { suite } from "./suite.ts";

const REPLIES = 1000;
/** How many start together. Few enough that their chunks end up spread over time. */
const WAVE = 10;
const STEERS = 500;
const STEER_EVERY_MS = 23;
/** Five chunks a second, for longer than the suite lasts. */
const ENDLESS = streamFor(10 * 60_000);

async function startStreaming(model: Model, conversation: Conversation): Promise<Conversation> {
  const { ended } = await startRun(model, conversation, ENDLESS);
  // Its end would mean that the crowd is smaller than the figure says.
  void ended.then(() => Promise.reject(new Error("A reply ended before the steers did.")));
  return conversation;
}

/** The steers keep to their timetable however slow the last one was, so a stall counts against all it delays. */
function steerEach(model: Model, conversations: Conversation[], script: Script): Promise<number[]> {
  return Promise.all(
    conversations.map(async ({ steer }, index) => {
      await delay(index * STEER_EVERY_MS);
      return timeToModel(model, steer, script);
    }),
  );
}

async function steerAlone(model: Model, conversation: Conversation): Promise<number> {
  const { ended } = await startRun(model, conversation, ENDLESS);
  await delay(STEER_EVERY_MS);
  const ms = await timeToModel(model, conversation.steer);
  await ended;
  return ms;
}

await suite(import.meta.url, async (): Promise<Figure[]> => {
  const model = await startModel();
  const installation = await installCoxswain(model, { maxConcurrent: REPLIES });
  const server = await startServer(installation, ["coxswain-delta-text"]);
  const { conversation } = server.socket;
  const idle = await sample({ warmUps: 30, count: 60 }, () => steerAlone(model, conversation()));

  const waves = await sample({ count: REPLIES / WAVE }, () =>
    Promise.all(Array.from({ length: WAVE }, () => startStreaming(model, conversation()))),
  );
  await delay(2000);
  // Each steer starts another endless reply, so the crowd stays whole.
  const crowded = spreadOf(await steerEach(model, waves.flat().slice(0, STEERS), ENDLESS));
  const memoryMb = await server.memoryMb();
  await server.stop();
  model.close();

  const among = `${REPLIES.toLocaleString("en")} streaming replies`;
  const against = { name: "Idle p50", value: median(idle) };
  return [
    { measure: `Steer among ${among}, p50`, unit: "ms", value: crowded.p50, against },
    { measure: `Steer among ${among}, p99`, unit: "ms", value: crowded.p99, against, target: { within: 10 } },
    { measure: `Memory with ${among}`, unit: "MB", value: memoryMb, target: { atMost: 500 } },
  ];
});
