/** The library: `open` runs the engine in this process, and `connect` uses a gateway's. */
export { type Agent, type AgentOptions, open, type ServeOptions } from "./app/agent.ts";
export * from "./browser.ts";
export type { LanguageModel } from "./runtime/builtin/language-model.ts";
export { type CustomTool, defineTool, type ToolContext } from "./tools/custom.ts";
