import type { ToolResult } from "../../core/outcomes.ts";
import type { Secrets } from "../secrets.ts";
import type { Fence, Place } from "./fence.ts";

/** What a file tool works with, once its path has been checked. */
export interface FileWork {
  place: Place;
  fence: Fence;
  secrets: Secrets;
  /** For the content of the answer. */
  maxBytes: number;
  signal: AbortSignal;
}

export type Answer = Omit<ToolResult, "outcome">;
