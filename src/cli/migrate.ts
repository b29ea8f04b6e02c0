import { existsSync } from "node:fs";
import { loadConfig } from "../app/config/load.ts";
import { databaseFile, gatewayFolder, resolvePath } from "../app/paths.ts";
import { claimOrFindOwner, describeOwner, isClaim } from "../app/state-folder.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { copyToPostgres } from "../store/copy.ts";
import type { Flags } from "./flags.ts";
import { print, printTable } from "./output.ts";

export async function migrate(flags: Flags): Promise<void> {
  const { url } = (await loadConfig(flags.config)).config.store;
  if (url === undefined) {
    throw new CoxswainError("invalid", "There is nowhere to copy to. Set store.url in the config first.");
  }
  const folder = flags.stateDir === undefined ? gatewayFolder() : resolvePath(flags.stateDir);
  const file = databaseFile(folder);
  if (!existsSync(file)) {
    throw new CoxswainError("not-found", `There is no ${file}. Name the gateway's folder with --state-dir.`);
  }

  const claim = await claimOrFindOwner(folder);
  if (!isClaim(claim)) {
    throw new CoxswainError("busy", `${folder} is in use by ${describeOwner(claim)}. Stop it first.`);
  }
  const copied = await copyToPostgres(file, url).finally(claim.release);
  printTable([["COPIED", "ROWS"], ...Object.entries(copied).map(([table, rows]) => [table, String(rows)])]);
  print(`\nThe gateway now uses PostgreSQL. ${file} is kept, and no longer read.`);
}
