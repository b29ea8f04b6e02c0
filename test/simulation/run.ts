/** `npm run simulate -- [count] [--from first]`, or `--seed N` for one seed's trace. */
import { parseArgs } from "node:util";
import { report, simulate } from "./simulate.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string" }, from: { type: "string", default: "1" } },
});
const first = wholeNumber(values.seed ?? values.from);
const count = values.seed ? 1 : wholeNumber(positionals[0] ?? "5000");

const startedAt = performance.now();
const failures = new Map<string, number[]>();
let commits = 0;
for (let seed = first; seed < first + count; seed++) {
  const { violations, history } = await simulate(seed);
  for (const { version } of history.logs.values()) commits += version;
  if (values.seed || (violations.length > 0 && failures.size === 0)) console.log(await report(seed));
  if (violations.length > 0) {
    const { check, message } = violations[0];
    const kind = `${check}: ${message.split("\n")[0].replace(/\S*[\d:]\S*|\b[bc]\b|(?<=of |in )a\b/g, "…")}`;
    failures.set(kind, [...(failures.get(kind) ?? []), seed]);
  }
  if ((seed - first + 1) % 10_000 === 0) console.log(`${seed - first + 1} seeds so far`);
}

const failed = [...failures.values()].flat().length;
const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
for (const [kind, seeds] of failures) console.log(`${seeds.length} × ${kind} (seeds ${seeds.slice(0, 5)})`);
console.log(`${count} seeds from ${first}, ${commits} commits, ${seconds} s: ${failed} failed.`);
process.exitCode = failed > 0 ? 1 : 0;

function wholeNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  console.error(`"${text}" is not a count or a seed. Give a whole number, such as 100000.`);
  process.exit(2);
}
