/** The small project that the demo builds. Nothing that a person types gets into a command or into code. */

export const CHECK = "node check.mjs";
export const REPORT = "node standings.mjs";

/** Every command that the demo runs. */
export const DEMO_COMMANDS: readonly string[] = [CHECK, REPORT];

export const RACES = `crew,heat,seconds
Kingfisher,1,412.6
Heron,1,409.8
Osprey,1,418.1
Tern,1,415.0
Kingfisher,2,407.9
Heron,2,413.4
Osprey,2,410.2
Tern,2,421.7
`;

export const BUG = "Math.max(seconds, best[crew] ?? seconds)";
export const FIX = "Math.min(seconds, best[crew] ?? seconds)";

export const STANDINGS = `import { existsSync, readFileSync } from "node:fs";

const settings = existsSync("settings.json") ? JSON.parse(readFileSync("settings.json", "utf8")) : {};

const best = {};
for (const line of readFileSync("races.csv", "utf8").trim().split("\\n").slice(1)) {
  const [crew, , time] = line.split(",");
  const seconds = Number(time);
  best[crew] = ${BUG};
}

const ranked = Object.entries(best).sort((a, b) => a[1] - b[1]);
if (settings.reverse) ranked.reverse();
const rows = ranked.slice(0, settings.top);

if (settings.format === "json") console.log(JSON.stringify(Object.fromEntries(rows), null, 2));
else if (settings.format === "csv") console.log(["crew,seconds", ...rows].join("\\n"));
else for (const [crew, seconds] of rows) console.log(crew.padEnd(12), seconds.toFixed(1), "s");

if (settings.note) console.log("\\nNote:", settings.note);
`;

/** Slow on purpose, to leave time for a steer while a command runs. */
export function checkScript(pauseMs: number): string {
  return `import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

for (const line of readFileSync("races.csv", "utf8").trim().split("\\n").slice(1)) {
  const [crew, heat, time] = line.split(",");
  await pause(${pauseMs});
  if (!(Number(time) > 0)) throw new Error(\`\${crew} has no time in heat \${heat}\`);
  console.log(\`ok  heat \${heat}  \${crew}\`);
}
`;
}

export interface Settings {
  format?: "json" | "csv" | "table";
  reverse?: boolean;
  top?: number;
  note?: string;
}

/** What a steer asks of the report, by the few words that the script knows. Anything else becomes a note. */
export function settingsFrom(steer: string): Settings {
  const words = steer.toLowerCase();
  const settings: Settings = {};
  const format = (["json", "csv", "table"] as const).find((name) => words.includes(name));
  const top = /\btop (\d{1,2})\b/.exec(words)?.[1];
  if (format) settings.format = format;
  if (top) settings.top = Number(top);
  if (/slowest|reverse/.test(words)) settings.reverse = true;
  else if (words.includes("fastest")) settings.reverse = false;
  return Object.keys(settings).length > 0 ? settings : { note: steer };
}

export function describeSettings({ format, reverse, top, note }: Settings): string {
  if (note !== undefined) {
    return "A real model would act on that. I only know *json*, *csv*, *table*, *top 2* and *slowest first*, so I'll add your words to the report as a note";
  }
  const changes = [
    format && `be in ${format} format`,
    reverse !== undefined && `put the ${reverse ? "slowest" : "fastest"} crew first`,
    top !== undefined && `show only ${top} of the crews`,
  ];
  return `The report will now ${changes.filter(Boolean).join(" and ")}`;
}
