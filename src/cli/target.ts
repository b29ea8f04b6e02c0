/** Which engine a command talks to. Nothing here starts one. */
import type { Reached } from "../app/local.ts";
import { demoFolder, gatewayFolder, resolvePath, workspaceFolder } from "../app/paths.ts";
import { findOwner, type Owner } from "../app/state-folder.ts";
import type { Endpoint } from "../client/remote.ts";
import { DEFAULT_SESSION_KEY } from "../protocol/api.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { type Flags, givenToken } from "./flags.ts";

export function localFolder({ stateDir }: Flags): string {
  return stateDir === undefined ? workspaceFolder(process.cwd()) : resolvePath(stateDir);
}

/** In the order tried. */
export function stateFolders(flags: Flags): string[] {
  return flags.stateDir !== undefined || flags.local
    ? [localFolder(flags)]
    : [localFolder(flags), gatewayFolder()];
}

export async function findRunning(flags: Flags): Promise<{ folder: string; owner: Owner } | undefined> {
  // The demo comes last, so that a real message never goes to it while a real engine runs.
  for (const folder of [...stateFolders(flags), demoFolder(localFolder(flags))]) {
    const owner = await findOwner(folder);
    if (owner) return { folder, owner };
  }
  return undefined;
}

/** `--url`, `--state-dir`, this workspace's running chat, or else the gateway. Undefined if none is running. */
export async function reachIfRunning(flags: Flags): Promise<Reached | undefined> {
  if (flags.url !== undefined) {
    const endpoint = { url: flags.url, token: await tokenFor(flags.url, flags) };
    return connect(() => endpoint);
  }
  const running = await findRunning(flags);
  if (!running) return undefined;

  const { folder, owner } = running;
  // The process may be replaced by one with another port and token.
  return connect(async () => {
    const current = await findOwner(folder);
    if (!current)
      throw new CoxswainError("unavailable", `The ${owner.role === "local" ? "chat" : "gateway"} has ended.`);
    return { url: current.url, token: (current.role === "gateway" && givenToken(flags)) || current.token };
  }, owner);
}

export async function reachRunning(flags: Flags, alternative = "`coxswain chat`"): Promise<Reached> {
  const reached = await reachIfRunning(flags);
  if (reached) return reached;
  throw nothingRunning(flags, alternative);
}

export function nothingRunning({ stateDir }: Flags, alternative: string): CoxswainError {
  const what = stateDir
    ? `Nothing is running on ${stateDir}`
    : "No chat is running in this folder, and no gateway";
  return new CoxswainError("unavailable", `${what}. Start \`coxswain gateway\`, or use ${alternative}.`);
}

/** Without `--session`, a command goes where the running chat is looking. */
export function sessionKeyOf(flags: Flags, { owner }: Reached): string {
  return flags.session ?? owner?.sessionKey ?? DEFAULT_SESSION_KEY;
}

async function connect(endpoint: () => Endpoint | Promise<Endpoint>, owner?: Owner): Promise<Reached> {
  const { connectRemote } = await import("../client/remote.ts");
  const remote = connectRemote({ endpoint, backoff: owner && { firstMs: 50, mostMs: 1000 } });
  await remote.ready().catch((error) => {
    remote.close();
    throw error;
  });
  return { connection: remote, remote, owner, close: async () => remote.close() };
}

/** A saved token goes only to the gateway that saved it, and a config's only when `--config` names it. */
async function tokenFor(url: string, flags: Flags): Promise<string> {
  const address = url.includes("://") ? url : `ws://${url}`;
  if (!URL.canParse(address)) {
    throw new CoxswainError("invalid", "--url is not an address. Give one like ws://127.0.0.1:4747.");
  }
  const { host, hash } = new URL(address);
  const given = flags.token ?? new URLSearchParams(hash.slice(1)).get("token") ?? givenToken(flags);
  if (given) return given;

  const owner = await findOwner(gatewayFolder());
  if (owner && new URL(owner.url).host === host.replace(/^localhost:/, "127.0.0.1:")) return owner.token;
  if (flags.config !== undefined) {
    const { loadConfig } = await import("../app/config/load.ts");
    const { token } = (await loadConfig(flags.config)).config.gateway.auth;
    if (token) return token;
  }
  throw new CoxswainError(
    "forbidden",
    "That gateway needs a token. Set COXSWAIN_GATEWAY_TOKEN, or pass --token.",
  );
}
