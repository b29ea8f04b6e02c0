import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { createTools, type ToolsOptions } from "../../src/tools/index.ts";

/** Real tools on a scratch workspace. `options` may be a function of the scratch folders. */
export function workshop(options: ToolsOptions | ((paths) => ToolsOptions) = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "coxswain-tools-")));
  const paths = { root, workspace: join(root, "work"), stateDir: join(root, "state") };
  mkdirSync(paths.workspace);
  const tools = createTools({
    stateDir: paths.stateDir,
    exec: { mode: "full" },
    ...(typeof options === "function" ? options(paths) : options),
  });
  onTestFinished(async () => {
    await tools.close();
    rmSync(root, { recursive: true, force: true });
  });

  const callOf = (name, args, extra = {}) => ({
    name,
    args,
    sessionKey: "main",
    workspace: paths.workspace,
    ...extra,
  });
  const at = (path) => join(paths.workspace, path);

  function start(name, args, { approval, ...extra } = {}) {
    const controller = new AbortController();
    const live: string[] = [];
    const ref = crypto.randomUUID();
    let heard = () => {};
    const onOutput = (text) => {
      live.push(text);
      heard();
    };
    const running = tools.start(callOf(name, args, extra), {
      ref,
      approval,
      signal: controller.signal,
      onOutput,
    });
    const printed = (pattern) =>
      new Promise((resolve) => {
        heard = () => {
          const match = live.join("").match(pattern);
          if (match) resolve(match);
        };
        heard();
      });
    return { ...running, ref, live, printed, abort: () => controller.abort() };
  }

  return {
    ...paths,
    tools,
    at,
    start,
    run: (name, args, extra?) => start(name, args, extra).result,
    plan: (name, args, extra?) => tools.plan(callOf(name, args, extra)),
    list: (depth = 0) => tools.list({ workspace: paths.workspace, depth }),
    names: async (depth = 0) =>
      (await tools.list({ workspace: paths.workspace, depth })).tools.map(({ name }) => name),
    contents: (path) => readFileSync(at(path), "utf8"),
    put(files) {
      for (const [path, content] of Object.entries(files)) {
        mkdirSync(dirname(at(path)), { recursive: true });
        writeFileSync(at(path), content);
      }
    },
  };
}

/** A zombie has ended: it only waits for a parent to notice. */
export function isAlive(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}
