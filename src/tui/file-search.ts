import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { fuzzyFilter } from "@earendil-works/pi-tui";

const FRESH_MS = 10_000;
const MAX_FOUND = 20;
/** Scoring is done between two keys. */
const MAX_SCORED = 2000;
/** A repository's own config can name a monitor, which git would run. */
const LIST_FILES = [
  "-c",
  "core.fsmonitor=false",
  "ls-files",
  "-z",
  "--cached",
  "--others",
  "--exclude-standard",
];

/** Finds a repository's files by any part of their path. Outside a repository it finds none. */
export function fileSearch(folder: string): (part: string) => Promise<string[]> {
  let listed: { at: number; paths: Promise<string[]> } | undefined;
  return async (part) => {
    if (!listed || Date.now() - listed.at > FRESH_MS) listed = { at: Date.now(), paths: listFiles(folder) };
    const wanted = part.toLowerCase();
    const found = (await listed.paths).filter((path) => path.toLowerCase().includes(wanted));
    return fuzzyFilter(found.slice(0, MAX_SCORED), part, (path) => path).slice(0, MAX_FOUND);
  };
}

function listFiles(cwd: string): Promise<string[]> {
  return promisify(execFile)("git", LIST_FILES, { cwd, timeout: 2000, maxBuffer: 64 * 2 ** 20 }).then(
    ({ stdout }) => stdout.split("\0").slice(0, -1),
    () => [],
  );
}
