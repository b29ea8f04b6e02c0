/** Codex behind its ACP adapter, driven by bare JSON-RPC so that no client library adds to its time. */
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Contestant } from "../rig/contestant.ts";
import type { Model } from "../rig/model.ts";
import { newHome, type Program, startProgram } from "../rig/program.ts";
import { peer } from "./install.ts";

const configFor = (baseUrl: string): string => `
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
model_providers.mock = { name = "mock", base_url = "${baseUrl}", wire_api = "responses", env_key = "MOCK_API_KEY" }
`;

export async function startCodex(model: Model): Promise<Contestant | undefined> {
  const folder = await peer("codex");
  if (!folder) return undefined;
  const home = newHome({ ".codex/config.toml": configFor(model.baseUrl) });
  const program = startProgram([join(folder, "node_modules/.bin/codex-acp")], home, {
    env: { MOCK_API_KEY: "dummy", NO_BROWSER: "1", INITIAL_AGENT_MODE: "agent-full-access" },
    piped: true,
  });
  const call = callerOf(program);
  await call("initialize", { protocolVersion: 1, clientCapabilities: {} });

  return {
    async newConversation() {
      const { sessionId } = await call("session/new", { cwd: home.workspace, mcpServers: [] });
      const prompt = (text: string): object => ({ sessionId, prompt: [{ type: "text", text }] });
      return {
        run: async (text) => `${(await call("session/prompt", prompt(text))).stopReason}`,
        async steer(text) {
          const _meta = { steering: { idleBehavior: "promptRequired" } };
          const { outcome } = await call("_session/steering", { ...prompt(text), _meta });
          if (outcome !== "injected") throw new Error(`Codex answered a steer with ${outcome}.`);
        },
      };
    },
    stop: program.stop,
  };
}

type Result = Record<string, unknown>;

function callerOf({ child, checkAlive }: Program): (method: string, params: object) => Promise<Result> {
  const { stdin, stdout } = child;
  if (!stdin || !stdout) throw new Error("Codex was started without pipes.");
  const waiting = new Map<number, (reply: { result?: Result; error?: object }) => void>();
  createInterface({ input: stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (!message.method) waiting.get(message.id)?.(message);
  });
  child.on("exit", () => child.killed || checkAlive());

  return (method, params) =>
    new Promise((resolve, reject) => {
      const id = waiting.size;
      waiting.set(id, ({ result, error }) =>
        result ? resolve(result) : reject(new Error(`Codex refused ${method}: ${JSON.stringify(error)}`)),
      );
      stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    });
}
