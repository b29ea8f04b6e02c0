/** How long a steer takes to reach the model, sent 1 s into a reply or a command that lasts 10 s. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { scratchFolder } from "../test/support/cli.ts";
import type { Figure } from "./figures.ts";
import { startCodex } from "./peers/codex.ts";
import { installOpenClaw } from "./peers/openclaw.ts";
import { type Contestant, type Conversation, startRun, timeToModel } from "./rig/contestant.ts";
import { installCoxswain } from "./rig/coxswain.ts";
import { type Model, startModel } from "./rig/model.ts";
import { streamFor } from "./rig/script.ts";
import { startServer } from "./rig/server.ts";
import { now, type Spread, sample, spreadOf } from "./statistics.ts";
import { suite } from "./suite.ts";

const WORK_MS = 10_000;
const STEER_AFTER_MS = 1000;
/** It does not divide a second, so the steers do not all land on a chunk. */
const CHUNK_EVERY_MS = 80;
/** Long enough that a quick steer is over before the next sample's run starts. */
const GAP_MS = 1200;
/** A steer that waits out the work takes the same nine seconds each time, so a few samples do. */
const SAMPLES = { quick: 20, waiting: 3 };

type Trial = (model: Model, conversation: Conversation) => Promise<number>;

async function steerReply(model: Model, conversation: Conversation, workMs = WORK_MS): Promise<number> {
  const { ended } = await startRun(model, conversation, streamFor(workMs, CHUNK_EVERY_MS));
  await delay((workMs * STEER_AFTER_MS) / WORK_MS);
  const ms = await timeToModel(model, conversation.steer);
  await ended;
  return ms;
}

async function steerCommand(model: Model, conversation: Conversation): Promise<number> {
  const file = join(scratchFolder(), randomUUID());
  const command = `touch '${file}.started' && sleep ${WORK_MS / 1000} && touch '${file}.finished'`;
  const { ended } = await startRun(model, conversation, { command });
  await appearanceOf(`${file}.started`, 10);
  await delay(STEER_AFTER_MS);
  const ms = await timeToModel(model, conversation.steer);
  await Promise.all([ended, appearanceOf(`${file}.finished`, 250)]);
  return ms;
}

async function appearanceOf(file: string, everyMs: number): Promise<void> {
  const giveUpAt = now() + 3 * WORK_MS;
  while (!existsSync(file)) {
    if (now() > giveUpAt) throw new Error(`The command never made ${file}.`);
    await delay(everyMs);
  }
}

/** Each sample has a new conversation. They overlap, so that nobody waits ten seconds for each. */
async function spread(model: Model, contestant: Contestant, trial: Trial, count: number): Promise<Spread> {
  const conversations = await sample({ count }, contestant.newConversation);
  const trials = conversations.map(async (conversation, index) => {
    await delay(index * GAP_MS);
    return trial(model, conversation);
  });
  return spreadOf(await Promise.all(trials));
}

async function race(
  model: Model,
  contestant: Contestant,
  counts: { reply: number; command: number },
): Promise<{ reply: Spread; command: Spread }> {
  await sample({ count: 3 }, async () => steerReply(model, await contestant.newConversation(), 1000));
  const reply = await spread(model, contestant, steerReply, counts.reply);
  const command = await spread(model, contestant, steerCommand, counts.command);
  await contestant.stop();
  return { reply, command };
}

await suite(import.meta.url, async (): Promise<Figure[]> => {
  const { quick, waiting } = SAMPLES;
  const model = await startModel();
  const coxswain = await startServer(await installCoxswain(model));
  const ours = await race(model, coxswain, { reply: quick, command: quick / 2 });
  const harness = await startCodex(model);
  const codex = harness && (await race(model, harness, { reply: quick, command: waiting }));
  const installed = await installOpenClaw(model);
  const openClaw =
    installed && (await race(model, await startServer(installed), { reply: waiting, command: waiting }));
  model.close();

  const figure = (
    kind: "reply" | "command",
    at: keyof Spread,
    name: "Codex" | "OpenClaw",
    times: number,
  ): Figure => ({
    measure: `Steer in a ${kind === "reply" ? "streaming reply" : "running command"}, ${at}`,
    unit: "ms",
    value: ours[kind][at],
    against: { name, value: (name === "Codex" ? codex : openClaw)?.[kind][at] },
    target: { timesBetter: times },
  });
  return [
    figure("reply", "p50", "Codex", 2),
    figure("reply", "p95", "Codex", 2),
    figure("reply", "p50", "OpenClaw", 200),
    figure("command", "p50", "Codex", 500),
    figure("command", "p50", "OpenClaw", 500),
  ];
});
