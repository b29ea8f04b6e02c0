/** Running the engine in this process, on the current folder. */
import { type LoadedConfig, loadConfig } from "../app/config/load.ts";
import { joinLocal, type Reached } from "../app/local.ts";
import { findOwner } from "../app/state-folder.ts";
import { type Models, openModels, startApp } from "../app.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { NO_MODEL } from "../runtime/builtin/index.ts";
import type { Flags } from "./flags.ts";
import { localFolder } from "./target.ts";

export interface LocalSetup {
  loaded: LoadedConfig;
  models: Models;
  /** False if this process would have to run the engine, and has no model for it. */
  isUsable: boolean;
}

export async function readLocalSetup(flags: Flags): Promise<LocalSetup> {
  const loaded = await loadConfig(flags.config);
  // With a harness, `--model` names one of the harness's own.
  const models = openModels(loaded, flags.acp === undefined ? flags.model : undefined);
  const hasModel = models.model !== undefined && models.problem === undefined;
  // A harness brings its own model, and so does a chat that is already running here.
  const isUsable = hasModel || flags.acp !== undefined || (await findOwner(localFolder(flags))) !== undefined;
  return { loaded, models, isUsable };
}

export function reachLocal(
  flags: Flags,
  { loaded, models, isUsable }: LocalSetup,
  sessionKey: string,
  workspace = process.cwd(),
): Promise<Reached> {
  if (!isUsable) throw new CoxswainError("invalid", models.problem ?? NO_MODEL);
  return joinLocal(localFolder(flags), (claim) =>
    startApp(claim, { role: "local", loaded, models, workspace, sessionKey }),
  );
}
