/** Runs a second through the library, beside pi-durable, with every session busy at once. */
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { builtPackage } from "../test/support/cli.ts";
import type { Figure } from "./figures.ts";
import { peer } from "./peers/install.ts";
import type { Load } from "./rig/library-process.ts";
import { newHome, profileFlags } from "./rig/program.ts";
import { median, sample } from "./statistics.ts";
import { suite } from "./suite.ts";

/** One timing lasts about a second, and varies by half from the next. */
const TIMINGS = 5;
const LOADS = [
  { sessions: 100, turns: 20 },
  { sessions: 1000, turns: 3 },
];

async function runsPerSecond(load: Load): Promise<number> {
  const file = fileURLToPath(new URL("rig/library-process.ts", import.meta.url));
  const args = [...process.execArgv, ...profileFlags(), file, JSON.stringify(load)];
  const env = { ...newHome().env, COXSWAIN_TEST_FOLDER: process.env.COXSWAIN_TEST_FOLDER };
  return Number((await promisify(execFile)(process.execPath, args, { env })).stdout);
}

await suite(import.meta.url, async () => {
  await builtPackage();
  const piFolder = await peer("pi-durable");
  const figures: Figure[] = [];
  for (const load of LOADS) {
    const timings = await sample({ count: TIMINGS }, async () => ({
      ours: await runsPerSecond(load),
      theirs: piFolder ? await runsPerSecond({ ...load, piFolder }) : 0,
    }));
    figures.push({
      measure: `Runs a second through the library, ${load.sessions.toLocaleString("en")} sessions`,
      unit: "runs/s",
      value: median(timings.map(({ ours }) => ours)),
      against: {
        name: "pi-durable",
        value: piFolder ? median(timings.map(({ theirs }) => theirs)) : undefined,
      },
      target: { timesBetter: 2 },
    });
  }
  return figures;
});
