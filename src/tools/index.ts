import type { Tools } from "../engine/ports/tools.ts";
import type { ToolsOptions } from "./options.ts";

export { type CustomTool, defineTool, type ToolContext } from "./custom.ts";
export type { ExecOptions, McpServerOptions, ToolsOptions } from "./options.ts";

export function createTools(_options: ToolsOptions = {}): Tools {
  const text = "There is no such tool.";
  return {
    list: async () => ({ tools: [], notices: [] }),
    plan: async (call) => ({ title: call.name, action: { kind: "refuse", outcome: "failed", text } }),
    start: () => ({ result: Promise.resolve({ outcome: "failed", text }), output: () => "" }),
    reclaim: async () => "",
    close: async () => {},
  };
}
