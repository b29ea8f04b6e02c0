/** What sessions cost while nobody uses them. */
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Figure, Unit } from "./figures.ts";
import { installCoxswain } from "./rig/coxswain.ts";
import { openCoxswain } from "./rig/embedded.ts";
import { startModel } from "./rig/model.ts";
import { type Installation, startServer } from "./rig/server.ts";
import { median, sample, timed } from "./statistics.ts";
import { suite } from "./suite.ts";

const SESSIONS = 100_000;
const AT_ONCE = 250;
const SETTLE_MS = 500;

interface Start {
  startMs: number;
  memoryMb: number;
}

/** Each session has one real run. */
async function fill({ home }: Installation): Promise<void> {
  const engine = await openCoxswain(join(home.folder, ".coxswain/gateway"), 1);
  const worker = (): Promise<unknown> =>
    sample({ count: SESSIONS / AT_ONCE }, async () => (await engine.newConversation())("Hello."));
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  await engine.close();
}

async function start(installation: Installation): Promise<Start> {
  const server = await startServer(installation);
  await delay(SETTLE_MS);
  const memoryMb = await server.memoryMb();
  await server.stop();
  return { startMs: server.startMs, memoryMb };
}

/** Also shows that the gateway reads the store that was filled. */
async function listPageMs(installation: Installation): Promise<number> {
  const server = await startServer(installation, ["coxswain-native"]);
  const list = async (): Promise<void> => {
    const page = await server.socket.call("sessions.list", { limit: 50 });
    if (!Object(page).next) throw new Error("The gateway does not see the stored sessions.");
  };
  const times = await sample({ warmUps: 5, count: 21 }, () => timed(list));
  await server.stop();
  return median(times);
}

await suite(import.meta.url, async () => {
  const model = await startModel();
  const [empty, full] = [await installCoxswain(model), await installCoxswain(model)];
  await fill(full);
  const pairs = await sample({ warmUps: 1, count: 7 }, async () => ({
    empty: await start(empty),
    full: await start(full),
  }));
  const listMs = await listPageMs(full);
  model.close();

  const stored = `${SESSIONS.toLocaleString("en")} stored sessions`;
  const figure = (what: string, key: keyof Start, unit: Unit): Figure => ({
    measure: `${what} with ${stored}`,
    unit,
    value: median(pairs.map(({ full }) => full[key])),
    against: { name: "Empty store", value: median(pairs.map(({ empty }) => empty[key])) },
    target: { within: 1.2 },
  });
  return [
    figure("Start", "startMs", "ms"),
    figure("Idle memory", "memoryMb", "MB"),
    { measure: `List the latest 50 of ${stored}`, unit: "ms", value: listMs },
  ];
});
