/** Each `.txt` file here is its own expected output. `npx vitest run test/scenarios -u` rewrites them for review. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { play } from "./script.ts";

const folder = import.meta.dirname;
const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".txt"));

test.each(names.sort())("%s", async (name) => {
  const file = join(folder, name);
  await expect(await play(readFileSync(file, "utf8"))).toMatchFileSnapshot(file);
});
