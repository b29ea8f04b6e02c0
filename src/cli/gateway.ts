import { once } from "node:events";
import { loadConfig } from "../app/config/load.ts";
import { gatewayFolder, resolvePath } from "../app/paths.ts";
import { claimOrFindOwner, describeOwner, isClaim } from "../app/state-folder.ts";
import { openModels, startApp } from "../app.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { HOW_TO_SET_A_MODEL } from "./embedded.ts";
import { type Flags, givenToken } from "./flags.ts";
import { print, remark } from "./output.ts";
import { quitSignal } from "./signals.ts";
import { webLink } from "./web.ts";

export async function gateway(flags: Flags): Promise<void> {
  const loaded = await loadConfig(flags.config);
  if (loaded.notice) remark(loaded.notice);
  const models = openModels(loaded, flags.model);
  if (models.problem && flags.model !== undefined) throw new CoxswainError("invalid", models.problem);

  const folder = flags.stateDir === undefined ? gatewayFolder() : resolvePath(flags.stateDir);
  const claim = await claimOrFindOwner(folder);
  if (!isClaim(claim)) {
    const next = "Connect to it with `coxswain tui`, or give this one its own --state-dir.";
    throw new CoxswainError("busy", `${folder} is in use by ${describeOwner(claim)}. ${next}`);
  }

  const quit = quitSignal();
  const { bind, tls } = loaded.config.gateway;
  const workspace = loaded.config.agents.defaults.workspace ?? process.cwd();
  const token = givenToken(flags);
  const app = await startApp(claim, { role: "gateway", loaded, models, workspace, port: flags.port, token });

  // Output that is not a terminal is usually a log, where no token belongs.
  const web = process.stdout.isTTY
    ? webLink(app.url, app.owner.token)
    : `${webLink(app.url)} (\`coxswain web${flags.stateDir === undefined ? "" : " --state-dir …"}\` prints it with the token)`;
  print(
    [
      `Coxswain is listening on ${app.url}`,
      `  Web UI     ${web}`,
      `  Model      ${models.model ?? "none"}`,
      `  Workspace  ${workspace}`,
      `  State      ${folder}`,
    ].join("\n"),
  );
  // It can still serve harnesses, and sessions that choose another model.
  if (models.problem || models.model === undefined) remark(models.problem ?? HOW_TO_SET_A_MODEL);
  if (!tls && !/^(loopback$|127\.|::1$)/.test(bind)) {
    remark(
      `gateway.bind is ${bind} without gateway.tls, so tokens and messages cross the network unencrypted.`,
    );
  }

  if (!quit.aborted) await once(quit, "abort");
  await app.close();
}
