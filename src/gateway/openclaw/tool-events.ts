import type { Entry } from "../../protocol/entry.ts";
import type { ToolPhase } from "../../protocol/frames.ts";
import { toolResult } from "./messages.ts";

/** The calls that an entry starts or ends. */
export function toolPhasesOf(entry: Entry): ToolPhase[] {
  if (entry.type === "result") {
    const { toolCallId, toolName: name, content, isError } = toolResult(entry);
    return [{ phase: "result", toolCallId, name, result: { content }, isError }];
  }
  if (entry.type !== "reply") return [];
  return entry.parts.flatMap((part) =>
    part.type === "call" ? { phase: "start", toolCallId: part.id, name: part.name, args: part.args } : [],
  );
}
