/** `npm run test:kill -- [rounds]` */
import { killRounds } from "./rounds.ts";

/** Only so that a run which never resumes fails, and does not hang. */
const ROUND_LIMIT_MS = 180_000;

const rounds = Number(process.argv[2] ?? 200);
if (!Number.isInteger(rounds) || rounds < 1) {
  console.error(`"${process.argv[2]}" is not a number of rounds. Give a whole number, such as 200.`);
  process.exit(2);
}

const stuck = new AbortController();
const watchdog = setTimeout(() => stuck.abort(new Error("A round never ended.")), ROUND_LIMIT_MS).unref();
const { resumedAfterMs, ...counts } = await killRounds(rounds, stuck.signal, (round) => {
  watchdog.refresh();
  if (round % 10 === 0) console.log(`${round} of ${rounds} rounds`);
});

const sorted = resumedAfterMs.map(Math.round).sort((a, b) => a - b);
console.log(`
${rounds} rounds of kill -9: nothing lost, nothing doubled, no command started twice.
  ${counts.acknowledged} messages acknowledged and answered
  ${counts.resent} resent after a kill, of which ${counts.storedUnacknowledged} had been stored already
  ${counts.commands} commands started, ${counts.unknown} cut off and reported as unknown
  ${counts.jobs + rounds} jobs reported once, ${rounds} of which had outlived their gateway
  From starting the process to the resumed run's request, with no client:
  median ${sorted[sorted.length >> 1]} ms, fastest ${sorted[0]} ms, slowest ${sorted.at(-1)} ms`);
