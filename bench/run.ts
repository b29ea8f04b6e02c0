/** `npm run bench`. The method is in docs/benchmarks.md. */
import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { builtPackage } from "../test/support/cli.ts";
import { verdictOf } from "./figures.ts";
import { launch, type Outcome } from "./launch.ts";
import { describeMachine } from "./machine.ts";
import { formatOutcome, writeDocs } from "./report/docs.ts";
import { type Result, saveResults } from "./report/results.ts";
import { SUITES } from "./suites.ts";

const SUITE_LIMIT_MS = 10 * 60_000;

function minutes(text: string): number {
  if (Number(text) > 0 && Number(text) <= 24 * 60) return Number(text);
  throw new InvalidArgumentError("Give a number of minutes, up to a day's worth.");
}

const program = new Command("npm run bench --")
  .argument("[suites...]", `${SUITES.map(({ name }) => name).join(", ")}. By default all but soak`)
  .option("--write", "put these suites' figures in docs/benchmarks.md, and redraw its chart")
  .option("--json <file>", "where to save the figures", "bench/results/latest.json")
  .option("--peers <folder>", "where peers are installed, if not under the temporary folder")
  .option("--without-peers", "measure Coxswain alone")
  .option("--minutes <n>", "the length of the soak", minutes, 30)
  .option("--profile <folder>", "save CPU profiles of Coxswain's processes")
  .parse();
const options = program.opts();

const unknown = program.args.find((name) => !SUITES.some((suite) => suite.name === name));
if (unknown) program.error(`There is no suite "${unknown}". --help lists them.`);
const chosen = SUITES.filter(({ name, isLong }) =>
  program.args.length ? program.args.includes(name) : !isLong,
);

if (options.peers) process.env.BENCH_PEERS = resolve(options.peers);
if (options.profile) process.env.BENCH_PROFILE = resolve(options.profile);
process.env.BENCH_MINUTES = `${options.minutes}`;
// Through `exit`, whose listeners end the running suite and remove the scratch folder.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const machine = await describeMachine().catch((error) => program.error(error.message));
console.log(machine);
await builtPackage();

const results: Result[] = [];
for (const suite of chosen) {
  console.log(`\n## ${suite.title} (${suite.name})\n`);
  const limitMs = SUITE_LIMIT_MS + (suite.isLong ? options.minutes * 60_000 : 0);
  const outcome = await launch(suite, !options.withoutPeers, limitMs);
  console.log(`${formatOutcome(outcome)}\n\nIt took ${outcome.seconds} s.`);
  results.push({ ...outcome, machine, date: new Date().toISOString().slice(0, 10) });
  saveResults(options.json, results);
}
if (options.write) writeDocs(results);
console.log(`\n${summaryOf(results)}\nThe figures are in ${options.json}.`);
if (results.some(({ failure }) => failure)) process.exitCode = 1;

function summaryOf(outcomes: Outcome[]): string {
  const figures = outcomes.flatMap((outcome) => outcome.figures);
  const judged = (verdict: string): typeof figures =>
    figures.filter((figure) => verdictOf(figure) === verdict);
  return [
    `Targets: ${judged("met").length} met, ${judged("MISSED").length} missed, ${judged("not judged").length} not judged.`,
    ...judged("MISSED").map(
      ({ measure, against }) => `Missed: ${measure}${against ? ` (${against.name})` : ""}`,
    ),
    ...new Set(outcomes.flatMap(({ skipped }) => skipped.map((why) => `Skipped ${why}`))),
    ...outcomes.flatMap(({ name, failure }) => (failure ? [`Failed: ${name}, as ${failure}.`] : [])),
  ].join("\n");
}
