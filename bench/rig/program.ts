/** A contestant's process, with a home of its own and nothing from this machine's environment. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { scratchFolder } from "../../test/support/cli.ts";

export interface Home {
  folder: string;
  workspace: string;
  env: Record<string, string>;
}

/** `files` are by their path in the home. */
export function newHome(files: Record<string, string> = {}): Home {
  const folder = scratchFolder();
  const [workspace, temp] = [join(folder, "workspace"), join(folder, "tmp")];
  for (const path of [workspace, temp]) mkdirSync(path);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, name), content, { mode: 0o600 });
  }
  const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
  return { folder, workspace, env: { PATH, HOME: folder, TMPDIR: temp } };
}

export interface Program {
  child: ChildProcess;
  /** Throws, with the end of its log, if it has exited. */
  checkAlive(): void;
  /** Resident memory, with that of its descendants. */
  memoryMb(): Promise<number>;
  stop(): Promise<void>;
}

const STOP_TIMEOUT_MS = 10_000;

/** Runs on this Node. Output goes to a file, as reading it here would disturb the timing. */
export function startProgram(
  args: string[],
  home: Home,
  { env = {}, piped = false }: { env?: Record<string, string>; piped?: boolean } = {},
): Program {
  const logFile = join(home.folder, "output.log");
  const log = openSync(logFile, "w");
  const child = spawn(process.execPath, args, {
    cwd: home.workspace,
    env: { ...home.env, ...env },
    stdio: piped ? ["pipe", "pipe", log] : ["ignore", log, log],
  });
  closeSync(log);
  const exited = once(child, "exit");

  return {
    child,
    checkAlive() {
      if (child.exitCode === null && child.signalCode === null) return;
      throw new Error(`${args[0]} has exited:\n${readFileSync(logFile, "utf8").slice(-2000)}`);
    },
    memoryMb: () => memoryMbOf(Number(child.pid)),
    async stop() {
      child.kill();
      const force = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
      await exited;
      clearTimeout(force);
    },
  };
}

async function memoryMbOf(root: number): Promise<number> {
  const { stdout } = await promisify(execFile)("ps", ["-A", "-o", "pid=,ppid=,rss="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const kibOf = (wanted: number): number =>
    rows.reduce((sum, [pid = 0, parent, kib = 0]) => {
      if (pid === wanted) return sum + kib;
      return parent === wanted ? sum + kibOf(pid) : sum;
    }, 0);
  return (kibOf(root) * 1024) / 1e6;
}

/** Node's flags for a CPU profile, under `npm run bench -- --profile FOLDER`. */
export function profileFlags(): string[] {
  const folder = process.env.BENCH_PROFILE;
  return folder ? ["--cpu-prof", `--cpu-prof-dir=${folder}`] : [];
}
