import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";

export interface ToolContext {
  sessionKey: string;
  workspace: string;
  /** Aborts on `/stop` or an interrupt. */
  signal: AbortSignal;
  /** Shows progress to people. The model reads only what `run` returns. */
  onOutput(text: string): void;
}

export interface CustomTool<Input = unknown> {
  name: string;
  description: string;
  /** An object schema from zod 4, ArkType or any library that implements Standard Schema and its JSON Schema. */
  input: StandardSchemaV1<unknown, Input> & StandardJSONSchemaV1<unknown, Input>;
  /** Read-only calls of one step run in parallel. */
  readOnly?: boolean;
  needsApproval?: boolean;
  /** A string reaches the model as it is, and any other value as JSON. A thrown error fails the call. */
  run(input: Input, context: ToolContext): unknown;
}

export function defineTool<Input>(tool: CustomTool<Input>): CustomTool<Input> {
  return tool;
}
