/** Settings that we have and that OpenClaw spells otherwise. */
import { descendants, growTree, isTree, listAt, replaceAt, type Tree, treeAt, valueAt } from "./tree.ts";

const ABSENT_APIS = [
  "openai-chatgpt-responses",
  "azure-openai-responses",
  "google-vertex",
  "github-copilot",
  "bedrock-converse-stream",
  "pi-messages",
];

/** Rewrites `root` in our spelling. Returns the settings that it left out, which we lack. */
export function translateOpenClaw(root: Tree): string[] {
  translateSecretRefs(root);
  translateEnv(treeAt(root, "env"));
  translateAgents(root);
  translateExec(treeAt(root, "tools", "exec"));
  return [
    ...translateGateway(treeAt(root, "gateway")),
    ...translateProviders(treeAt(root, "models", "providers")),
    ...translateMcpServers(treeAt(root, "mcp", "servers")),
  ];
}

function move(from: Tree, oldKey: string, to: () => Tree, newKey: string): void {
  if (from[oldKey] === undefined) return;
  to()[newKey] ??= from[oldKey];
  delete from[oldKey];
}

function translateSecretRefs(root: Tree): void {
  for (const { path, value } of [...descendants(root)]) {
    if (isTree(value) && value.source === "env" && typeof value.id === "string") {
      replaceAt(root, path, `\${${value.id}}`);
    }
  }
}

function translateEnv(env: Tree): void {
  for (const [name, value] of Object.entries(env)) {
    if (typeof value === "string") move(env, name, () => growTree(env, "vars"), name);
  }
}

/** There is one agent here, and it takes the model and the workspace of OpenClaw's default one. */
function translateAgents(root: Tree): void {
  const agents = [...listAt(root, "agents", "entries"), ...listAt(root, "agents", "list")];
  const main =
    agents.find((agent) => valueAt(agent, "default")) ?? valueAt(root, "agents", "entries", "main");
  for (const key of ["model", "workspace"]) {
    if (valueAt(main, key)) growTree(root, "agents", "defaults")[key] = valueAt(main, key);
  }

  const subagents = treeAt(root, "agents", "defaults", "subagents");
  move(subagents, "maxSpawnDepth", () => growTree(root, "limits"), "maxSubagentDepth");
  move(subagents, "maxChildrenPerAgent", () => growTree(root, "limits"), "maxSubagents");
}

function translateExec(exec: Tree): void {
  // Under `auto` a model reviews commands. Here a person does.
  if (exec.mode === "auto") exec.mode = "ask";
  if (exec.security === "allowlist" && exec.ask !== "off") exec.security = "ask";
  move(exec, "security", () => exec, "mode");
}

function translateGateway(gateway: Tree): string[] {
  const tls = treeAt(gateway, "tls");
  if (tls.enabled === false) delete gateway.tls;
  delete tls.enabled;

  if (gateway.bind === "custom") {
    gateway.bind = gateway.customBindHost;
    delete gateway.customBindHost;
  }
  if (gateway.bind !== "auto" && gateway.bind !== "tailnet") return [];
  const absent = `gateway.bind "${gateway.bind}" (loopback is used)`;
  delete gateway.bind;
  return [absent];
}

function translateProviders(providers: Tree): string[] {
  return Object.keys(providers).flatMap((name) => {
    const provider = treeAt(providers, name);
    if (provider.api === "ollama") {
      // Ollama serves the OpenAI API under /v1, beside its own.
      provider.api = "openai-completions";
      if (typeof provider.baseUrl === "string")
        provider.baseUrl = provider.baseUrl.replace(/(\/v1)?\/*$/, "/v1");
    }
    if (!ABSENT_APIS.includes(String(provider.api))) return [];
    delete providers[name];
    return `models.providers.${name} (${provider.api})`;
  });
}

function translateMcpServers(servers: Tree): string[] {
  return Object.keys(servers).flatMap((name) => {
    const server = treeAt(servers, name);
    move(server, "requestTimeoutMs", () => server, "timeoutMs");
    move(server, "connectionTimeoutMs", () => server, "connectTimeoutMs");
    if (server.transport !== "sse") {
      delete server.transport;
      return [];
    }
    delete servers[name];
    return `mcp.servers.${name} (sse)`;
  });
}
