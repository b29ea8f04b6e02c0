import { join } from "node:path";
import type { Model } from "../rig/model.ts";
import { newHome } from "../rig/program.ts";
import type { Installation } from "../rig/server.ts";
import { TOKEN } from "../rig/socket.ts";
import { peer } from "./install.ts";

/** With its background work and extra model calls turned off, all of which would count against it. */
export async function installOpenClaw(model: Model): Promise<Installation | undefined> {
  const folder = await peer("openclaw");
  if (!folder) return undefined;
  const config = {
    gateway: { mode: "local", bind: "loopback", auth: { mode: "token", token: TOKEN } },
    update: { checkOnStart: false, auto: { enabled: false } },
    telemetry: { enabled: false },
    discovery: { mdns: { mode: "off" } },
    plugins: { slots: { memory: "none" } },
    memory: { search: { enabled: false } },
    skills: { workshop: { autonomous: { mode: "off" } } },
    models: { catalogRefresh: { enabled: false }, providers: { mock: model.provider } },
    agents: {
      defaults: {
        model: { primary: "mock/scripted" },
        utilityModel: "",
        skipBootstrap: true,
        maxConcurrent: 64,
        heartbeat: { every: "0m" },
        compaction: { memoryFlush: { enabled: false } },
      },
    },
  };
  return {
    home: newHome({ ".openclaw/openclaw.json": JSON.stringify(config) }),
    args: [join(folder, "node_modules/openclaw/openclaw.mjs")],
    env: {
      OPENCLAW_NO_RESPAWN: "1",
      OPENCLAW_NO_AUTO_UPDATE: "1",
      OPENCLAW_DISABLE_BONJOUR: "1",
      OPENCLAW_SKIP_CHANNELS: "1",
    },
  };
}
