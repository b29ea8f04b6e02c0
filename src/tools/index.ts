import type { Tools } from "../engine/ports/tools.ts";
import type { ToolsOptions } from "./options.ts";
import { Toolbox } from "./toolbox.ts";

export { type CustomTool, defineTool, type ToolContext } from "./custom.ts";
export type { ExecOptions, McpServerOptions, ToolsOptions } from "./options.ts";

/** Touches no file and starts no process until a tool is listed or called. */
export function createTools(options: ToolsOptions = {}): Tools {
  return new Toolbox(options);
}
