/** The words of `/queue`. What they do is decided in `core/steering.ts`. */

export const QUEUE_MODES = ["steer", "followup", "collect", "interrupt"] as const;
export const DROP_POLICIES = ["new", "old", "summarize"] as const;
export const URGENCIES = ["now", "next"] as const;

export type QueueMode = (typeof QUEUE_MODES)[number];
export type DropPolicy = (typeof DROP_POLICIES)[number];
export type Urgency = (typeof URGENCIES)[number];

export interface QueueSettings {
  mode: QueueMode;
  urgency: Urgency;
  debounceMs: number;
  cap: number;
  drop: DropPolicy;
}
