/** Process groups that cannot outlive Coxswain. */
import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** Between TERM and KILL. */
export const GRACE_MS = 1000;

/**
 * Shell text that leaves a watcher in the group, reading descriptor 3. A line dismisses it. The end
 * of the stream means that Coxswain has died, even by `kill -9`, and the watcher ends its own group.
 */
export const WATCHER = `(trap '' TERM; read -r _ <&3 || { kill -TERM 0; command -p sleep 1; kill -KILL 0; }) >/dev/null 2>&1 &`;

/** Returns whether the group had a member. Signal 0 only asks. */
export function signalGroup(group: number, signal: "SIGTERM" | "SIGKILL" | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** A zombie still takes signals, and in a container nothing may ever collect it, so it does not count. */
export async function isRunning(group: number): Promise<boolean> {
  if (!signalGroup(group, 0)) return false;
  if (process.platform !== "linux") return true;
  for await (const each of liveProcesses()) {
    if (each.group === group) return true;
  }
  return false;
}

/**
 * Kills the groups that have a process with `tag` among its arguments. The live process is the only
 * record, so there is no moment without one, and no stored pid that another program could have taken.
 */
export async function killTagged(tag: string): Promise<void> {
  const groups = await (process.platform === "linux" ? taggedInProc(tag) : taggedInPs(tag));
  for (const group of new Set(groups)) {
    if (group > 1) signalGroup(group, "SIGKILL");
  }
}

/** Slim Linux images have no `ps`. */
export async function taggedInProc(tag: string): Promise<number[]> {
  const groups = [];
  for await (const { pid, group } of liveProcesses()) {
    if ((await readProc(pid, "cmdline")).split("\0").includes(tag)) groups.push(group);
  }
  return groups;
}

export async function taggedInPs(tag: string): Promise<number[]> {
  const columns = ["-A", "-ww", "-o", "pgid=", "-o", "args="];
  const { stdout } = await promisify(execFile)("ps", columns, { maxBuffer: 64 * 1024 * 1024 });
  return stdout
    .split("\n")
    .filter((line) => line.includes(` ${tag} `))
    .map((line) => Number.parseInt(line, 10));
}

/** Linux only. */
async function* liveProcesses(): AsyncGenerator<{ pid: string; group: number }> {
  for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
    const stat = await readProc(pid, "stat");
    const [state, _parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (group && state !== "Z") yield { pid, group: Number(group) };
  }
}

/** Empty for a process that has just ended. */
function readProc(pid: string, file: string): Promise<string> {
  return readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");
}
