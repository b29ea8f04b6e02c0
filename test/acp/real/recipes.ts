/** How to run each real harness offline, against a loopback model, in a home of its own. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Recipe {
  /** Writes its settings into `home`, and returns its environment. */
  prepare(home: string, modelUrl: string, asks: boolean): Record<string, string>;
  /** The call by which its model runs a shell command. */
  shell(command: string): { call: string; args: object };
  /** A mode in which it asks first, and a call that it asks about. */
  asking: { mode: string; shell(command: string): { call: string; args: object } };
  /** A mode in which it runs commands unasked. */
  trusting: string;
}

const codexShell = (cmd: string, more = {}) => ({
  call: "exec_command",
  args: { cmd, yield_time_ms: 30_000, login: false, ...more },
});
const claudeShell = (command: string) => ({ call: "Bash", args: { command, description: "Run it" } });

export const RECIPES: Record<"codex" | "claude", Recipe> = {
  codex: {
    prepare(home, modelUrl) {
      mkdirSync(join(home, ".codex"), { recursive: true });
      writeFileSync(join(home, ".codex", "config.toml"), codexConfig(modelUrl));
      return { HOME: home, MOCK_API_KEY: "dummy", NO_BROWSER: "1" };
    },
    shell: codexShell,
    asking: {
      mode: "read-only",
      shell: (cmd) =>
        codexShell(cmd, { sandbox_permissions: "require_escalated", justification: "It writes." }),
    },
    trusting: "agent-full-access",
  },
  claude: {
    prepare(home, modelUrl, asks) {
      mkdirSync(join(home, ".claude"), { recursive: true });
      const settings = { permissions: { allow: asks ? [] : ["Bash"] } };
      writeFileSync(join(home, ".claude", "settings.json"), JSON.stringify(settings));
      return {
        HOME: home,
        ANTHROPIC_BASE_URL: modelUrl,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_TELEMETRY: "1",
        DISABLE_AUTOUPDATER: "1",
        DISABLE_ERROR_REPORTING: "1",
      };
    },
    shell: claudeShell,
    asking: { mode: "default", shell: claudeShell },
    trusting: "acceptEdits",
  },
};

function codexConfig(modelUrl: string) {
  return `model = "gpt-6.3-astra"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics = { enabled = false }
feedback = { enabled = false }
otel = { metrics_exporter = "none" }

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.mock]
name = "mock"
base_url = "${modelUrl}/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
`;
}
