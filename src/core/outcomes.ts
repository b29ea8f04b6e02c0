/** What runtimes and tools hand back to the core. */
import type { Part, Usage } from "../protocol/entry.ts";
import type { Plan } from "./plan.ts";

/** A reply as far as it has come, in a form that is valid to keep if it is cut here. */
export interface Draft {
  /** Finished reasoning and the text so far. Empty if there is no text. Never a call. */
  parts: Part[];
  /** What the provider has reported, or else an estimate. */
  usage: Usage;
}

export interface ContextSize {
  /** The model's context window. */
  window: number;
  /** The context is compacted once it passes this, so that the reply and the summary still fit. */
  compactAt: number;
}

export interface Failure {
  /** What happened and what to do next. */
  message: string;
  /** `retry`: the same request may succeed later. `overflow`: the context is too long. */
  kind: "retry" | "overflow" | "fatal";
  /** The provider's Retry-After. */
  retryAfterMs?: number;
}

export interface Reply {
  parts: Part[];
  usage: Usage;
  size: ContextSize;
  /** For people: the reply hit the output limit, or the model could not take an attachment. */
  notices?: string[];
}

export interface PlannedCall {
  id: string;
  name: string;
  plan: Plan;
}

export interface ToolResult {
  outcome: "done" | "failed" | "denied" | "interrupted";
  text: string;
  diff?: string;
}

export type OfferOutcome = "injected" | "declined" | "unknown";

/** How a harness's prompt ended. Only `finished` is evidence that injected steers were read. */
export type PromptOutcome =
  /** `unproven`: a steer was to be answered in a turn of the harness's own, of which nothing was seen. */
  { end: "finished" | "cancelled"; unproven?: boolean } | { end: "failed"; message: string };
