/** Coxswain as users get it: a private copy of the build, with the default config but for what a suite names. */
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type * as Library from "../../src/index.ts";
import { builtBin, builtPackage } from "../../test/support/cli.ts";
import type { Model } from "./model.ts";
import { newHome, profileFlags } from "./program.ts";
import type { Installation } from "./server.ts";
import { TOKEN } from "./socket.ts";

export async function installCoxswain(
  model: Model,
  { maxConcurrent, ...more }: { maxConcurrent?: number; [section: string]: unknown } = {},
): Promise<Installation> {
  const config = {
    gateway: { auth: { token: TOKEN } },
    models: { providers: { mock: model.provider } },
    agents: { defaults: { model: { primary: "mock/scripted" }, maxConcurrent } },
    tools: { exec: { mode: "full" } },
    ...more,
  };
  const home = newHome({ ".coxswain/config.json5": JSON.stringify(config) });
  return { home, args: [...profileFlags(), await builtBin()] };
}

export async function builtLibrary(): Promise<typeof Library> {
  return import(pathToFileURL(join(await builtPackage(), "dist", "index.js")).href);
}

/** The library's client, on a gateway. */
export async function connectTo({ port }: { port: number }): ReturnType<typeof Library.connect> {
  return (await builtLibrary()).connect({ url: `ws://127.0.0.1:${port}`, token: TOKEN });
}
