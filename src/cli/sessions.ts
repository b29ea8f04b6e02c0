import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { type LoadedConfig, loadConfig } from "../app/config/load.ts";
import type { Reached } from "../app/local.ts";
import { databaseFile, resolvePath, workspaceFolder } from "../app/paths.ts";
import { claimFolder, findOwner } from "../app/state-folder.ts";
import { type Client, createClient } from "../client/client.ts";
import { LOCAL_USER } from "../engine/access.ts";
import { DEFAULT_SESSION_KEY, type SessionSummary } from "../protocol/api.ts";
import { formatDuration } from "../protocol/receipt.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { printJsonLines, printMarkdown } from "./export.ts";
import type { Flags } from "./flags.ts";
import { print, printJson, printTable, remark } from "./output.ts";
import { reachIfRunning, stateFolders } from "./target.ts";

export async function list(flags: Flags): Promise<void> {
  const { limit = 50 } = flags;
  const { sessions, more } = (await using(flags, (client) => latest(client, limit || Infinity))) ?? {
    sessions: [],
  };
  if (flags.json) printJson(sessions);
  else if (sessions.length === 0) remark("There are no sessions yet. Start one with `coxswain chat`.");
  else printTable([["SESSION", "STATE", "WAITING", "UPDATED", "MODEL", "TITLE"], ...sessions.map(rowOf)]);
  if (more) remark(`These are the latest ${limit}. Use --limit 0 for all.`);
}

async function latest(client: Client, most: number): Promise<{ sessions: SessionSummary[]; more?: boolean }> {
  const sessions: SessionSummary[] = [];
  let after: string | undefined;
  do {
    const page = await client.sessions({ after, limit: Math.min(most + 1 - sessions.length, 1000) });
    sessions.push(...page.sessions);
    after = page.next;
  } while (after !== undefined && sessions.length <= most);
  return { sessions: sessions.slice(0, most), more: sessions.length > most };
}

function rowOf({ sessionKey, status }: SessionSummary): string[] {
  return [
    sessionKey,
    status.pause ? "paused" : (status.run?.activity ?? "idle"),
    String(status.waiting),
    `${formatDuration(Math.max(0, Date.now() - status.updatedAt))} ago`,
    status.harness?.agent ?? status.model ?? "",
    (status.label ?? status.title ?? "").replace(/\s+/g, " "),
  ];
}

export async function exportSession(given: string | undefined, flags: Flags): Promise<void> {
  const key = given ?? flags.session ?? DEFAULT_SESSION_KEY;
  const found = await using(flags, async (client) => {
    const session = client.session(key);
    const status = await session.status();
    if (status.updatedAt === 0) return false;
    print(flags.json ? JSON.stringify({ type: "session", sessionKey: key, status }) : `# ${key}\n`);
    await (flags.json ? printJsonLines(session) : printMarkdown(session));
    return true;
  });
  if (!found) throw noSuchSession(key);
}

export async function deleteSession(key: string, flags: Flags): Promise<void> {
  if (!(await using(flags, (client) => client.session(key).delete()))) throw noSuchSession(key);
  print(`Deleted ${key}.`);
}

export async function backup(file: string, flags: Flags): Promise<void> {
  if (flags.url !== undefined) {
    throw new CoxswainError(
      "invalid",
      "A backup reads the database itself. Run it on the gateway's machine, without --url.",
    );
  }
  const to = resolvePath(file);
  if (existsSync(to)) throw new CoxswainError("invalid", `${to} exists. Name a new file.`);
  if (!existsSync(dirname(to)))
    throw new CoxswainError("invalid", `There is no folder ${dirname(to)}. Create it first.`);
  const folder = await chosenFolder(flags);
  refuseIfShared(await loadConfig(flags.config), folder, flags, "Back them up with pg_dump.");
  if (!folder)
    throw new CoxswainError("not-found", "There are no sessions to back up here. Name a --state-dir.");

  // The copy is private from its first byte.
  process.umask(0o077);
  await (await import("../app.ts")).backUp(folder, to);
  print(`Copied ${databaseFile(folder)} to ${to}.`);
}

function noSuchSession(key: string): CoxswainError {
  return new CoxswainError("not-found", `There is no session ${key}. \`coxswain sessions\` lists them.`);
}

/** The first state folder that is in use, or else the first that has a database. */
async function chosenFolder(flags: Flags): Promise<string | undefined> {
  const folders = stateFolders(flags);
  for (const folder of folders) if (await findOwner(folder)) return folder;
  return folders.find((folder) => existsSync(databaseFile(folder)));
}

/** A gateway's own database is out of date once it uses PostgreSQL. A chat's never is. */
function refuseIfShared(
  { config }: LoadedConfig,
  folder: string | undefined,
  flags: Flags,
  next: string,
): void {
  if (config.store.url === undefined || flags.local || folder === workspaceFolder(process.cwd())) return;
  throw new CoxswainError("invalid", `The gateway's sessions are in PostgreSQL (store.url). ${next}`);
}

/** Undefined if there are no sessions anywhere. */
async function using<T>(flags: Flags, work: (client: Client) => Promise<T>): Promise<T | undefined> {
  const reached = await reach(flags);
  return reached && work(createClient(reached.connection)).finally(reached.close);
}

async function reach(flags: Flags): Promise<Reached | undefined> {
  if (flags.url !== undefined) return reachIfRunning(flags);
  const folder = await chosenFolder(flags);
  const running = folder && (await reachIfRunning({ ...flags, stateDir: folder }));
  if (running) return running;
  const loaded = await loadConfig(flags.config);
  refuseIfShared(loaded, folder, flags, "Start a gateway, or give --url.");
  if (!folder) return undefined;

  const { openModels, openStored } = await import("../app.ts");
  const claim = await claimFolder(folder);
  if (!claim) return reach(flags);
  const stored = await openStored(claim, {
    role: "local",
    loaded,
    models: openModels(loaded),
    workspace: process.cwd(),
  });
  return { connection: stored.service.connect(LOCAL_USER), close: stored.close };
}
