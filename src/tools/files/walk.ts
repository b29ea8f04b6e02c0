import type { Dirent } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { basename, join, relative, sep } from "node:path";
import { createContext, Script } from "node:vm";
import ignore, { type Ignore } from "ignore";
import picomatch from "picomatch";
import { readWhole } from "./disk.ts";
import type { Place } from "./fence.ts";
import type { FileWork } from "./work.ts";

const NAMES_PER_BATCH = 256;
const MAX_BATCH_MS = 500;

/** One .gitignore, and the folder that it speaks for. */
interface Rules {
  folder: string;
  patterns: Ignore;
}

/**
 * The files under `start` that match `glob`, in the order of their names. It follows no links, and
 * leaves out `.git`, Coxswain's state, the home folder's hidden files and what .gitignore files do.
 */
export async function* walk(start: Place, glob: string | undefined, work: FileWork): AsyncGenerator<Place> {
  if (!(await lstat(start.real)).isDirectory()) {
    yield start;
    return;
  }
  const { fence, signal } = work;
  const matches = matcherOf(glob, start.real, fence.root);
  const isOffLimits = (path: string): boolean =>
    fence.isPrivate(path) || (fence.isPersonal(path) && !fence.isPersonal(start.real));

  async function* visit(folder: string, entries: Dirent[], inherited: Rules[]): AsyncGenerator<Place> {
    const hasRules = entries.some(({ name }) => name === ".gitignore");
    const rules = hasRules ? [...(await rulesIn(folder, ".gitignore", work)), ...inherited] : inherited;
    const isWanted = (entry: Dirent): boolean => {
      const path = join(folder, entry.name);
      if (entry.name === ".git" || isOffLimits(path)) return false;
      return (entry.isDirectory() || matches(path)) && !isIgnored(path, entry.isDirectory(), rules);
    };

    for (let at = 0; at < entries.length; at += NAMES_PER_BATCH) {
      signal.throwIfAborted();
      for (const entry of briefly(() => entries.slice(at, at + NAMES_PER_BATCH).filter(isWanted))) {
        const real = join(folder, entry.name);
        // A folder that has gone, or may not be read, does not spoil the search.
        if (entry.isDirectory()) yield* visit(real, await entriesOf(real).catch(() => []), rules);
        else yield { real, shown: relative(fence.root, real) };
      }
    }
  }

  yield* visit(start.real, await entriesOf(start.real), await rulesAbove(start.real, work));
}

export async function entriesOf(folder: string): Promise<Dirent[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function matcherOf(glob: string | undefined, start: string, root: string): (path: string) => boolean {
  if (!glob) return () => true;
  const matches = picomatch(glob, { dot: true });
  if (!glob.includes("/")) return (path) => matches(basename(path));
  // Models write a glob from the folder that they name as often as from the workspace.
  const bases = /^(!|\.\/)/.test(glob) ? [start] : [...new Set([start, root])];
  return (path) => bases.some((base) => matches(relative(base, path)));
}

/** Nearest first, and without those that ignore `start` itself: it was asked for by name. */
async function rulesAbove(start: string, work: FileWork): Promise<Rules[]> {
  let folder = work.fence.root;
  const rules = await rulesIn(folder, ".git/info/exclude", work);
  for (const name of relative(folder, start).split(sep).filter(Boolean)) {
    rules.unshift(...(await rulesIn(folder, ".gitignore", work)));
    folder = join(folder, name);
  }
  return briefly(() => rules.filter((each) => each.folder === start || !isIgnored(start, true, [each])));
}

async function rulesIn(folder: string, file: string, { fence }: FileWork): Promise<Rules[]> {
  try {
    const text = new TextDecoder().decode(await readWhole(fence.place(join(folder, file))));
    const patterns = ignore({ ignorecase: process.platform === "darwin", allowRelativePaths: true });
    return [{ folder, patterns: patterns.add(text) }];
  } catch {
    return [];
  }
}

function isIgnored(path: string, isFolder: boolean, rules: Rules[]): boolean {
  for (const { folder, patterns } of rules) {
    const { ignored, unignored } = patterns.test(relative(folder, path) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

const sandbox = createContext();
const callTask = new Script("task()");

/** Globs become regular expressions, which can backtrack for hours. A script's timeout can stop one. */
function briefly<T>(task: () => T): T {
  sandbox.task = task;
  try {
    return callTask.runInContext(sandbox, { timeout: MAX_BATCH_MS });
  } catch (cause) {
    throw new Error("The glob, or a .gitignore rule, takes too long to match. Use fewer wildcards.", {
      cause,
    });
  } finally {
    sandbox.task = undefined;
  }
}
