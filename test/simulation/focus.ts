/** Some races need five or six particular things in a row. Half of the seeds therefore dwell on one feature. */
import type { Random } from "./random.ts";

/** Weights, in place of the usual mix. */
export interface Focus {
  actions?: Record<string, number>;
  callers?: Record<string, number>;
  tools?: Record<string, number>;
  /** Every sub-agent runs on a harness, and so does the session that people write to. */
  isOnHarness?: boolean;
}

const EDITS = { edit: 1, withdraw: 1, promote: 1, move: 1 };
const PAUSES = { pause: 0.5, resume: 1 };

const FOCUSES: Record<string, Focus> = {
  everything: {},
  harness: {
    actions: { steer: 6, sayInMode: 8, stop: 3, answer: 1, ...EDITS, ...PAUSES },
    callers: { local: 3, olga: 1 },
    isOnHarness: true,
  },
  subagents: {
    actions: { say: 6, steer: 2, stop: 3, reset: 0.5, answer: 1, ...PAUSES },
    tools: { spawn: 3, tell: 5, yield: 1, exec: 2 },
  },
  queue: {
    actions: {
      sayInMode: 10,
      steer: 4,
      configure: 2,
      editByCommand: 2,
      abort: 1,
      stop: 1,
      ...EDITS,
      ...PAUSES,
    },
  },
  context: {
    actions: { say: 5, steer: 5, compact: 2, model: 2, reset: 1, stop: 1, withdraw: 1, ...PAUSES },
    callers: { local: 1 },
  },
};

export function focusOf(random: Random): Focus {
  return FOCUSES[random.weighted({ everything: 4, harness: 1, subagents: 1, queue: 1, context: 1 })];
}
