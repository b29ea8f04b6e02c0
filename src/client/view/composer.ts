/** What a composer tells the person as they type. The engine alone decides what the text does. */
import { COMMANDS, type CommandName } from "../../protocol/commands.ts";
import { parseInput } from "../../protocol/parse-command.ts";
import { QUEUE_MODES, type QueueMode, type Urgency } from "../../protocol/queue.ts";
import type { SessionStatus } from "../../protocol/status.ts";

export interface EnterAction {
  /** Fits a button. */
  label: string;
  hint: string;
}

/** The `chat.send` options behind each interface's two extra keys. */
export const STEER_NOW = { queueMode: "steer", urgency: "now" } as const;
export const AFTER_RUN = { queueMode: "followup" } as const;

const SEND: EnterAction = { label: "Send", hint: "starts a run" };
const HOLD: EnterAction = { label: "Send", hint: "waits for /resume" };
const LIFT: EnterAction = { label: "Send", hint: "resumes with this message" };
const STOP: EnterAction = { label: "Stop", hint: "stops the run" };
const REVOKE: EnterAction = { label: "Steer", hint: "skips the call, and steers" };

const STEERS: Record<Urgency, EnterAction> = {
  next: { label: "Steer next", hint: "steers at the next step" },
  now: { label: "Steer", hint: "steers now" },
};

const DURING_RUN: Record<QueueMode, (urgency: Urgency) => EnterAction> = {
  steer: (urgency) => STEERS[urgency],
  followup: () => ({ label: "Queue", hint: "runs after this run" }),
  collect: () => ({ label: "Collect", hint: "joins one run after this run" }),
  interrupt: () => ({ label: "Interrupt", hint: "ends this run and starts another" }),
};

/** What Enter will do with `text`. The hint reads on from the word "Enter". */
export function enterAction(status: SessionStatus | undefined, text = ""): EnterAction {
  const parsed = parseInput(text);
  if (parsed.type !== "message") return { label: "Run", hint: `runs /${commandOf(text)}` };
  if (status?.run && parsed.stops) return STOP;
  if (status?.pause) return status.pause === "by-request" ? HOLD : LIFT;
  if (!status?.run) return SEND;

  const { mode = status.queue.mode, urgency = status.queue.urgency } = parsed;
  if (mode === "steer" && status.harness?.steerable === false) return DURING_RUN.followup(urgency);
  if (mode === "steer" && status.run.activity === "approval" && !status.harness) return REVOKE;
  return DURING_RUN[mode](urgency);
}

/** The command that `text` starts with, for showing its usage. */
export function commandOf(text: string): CommandName | undefined {
  const parsed = parseInput(text);
  if (parsed.type === "command") return parsed.command.name;
  if (parsed.type === "mistake") return parsed.name;
  return parsed.mode && (parsed.urgency ? "steer" : "queue");
}

export function placeholderOf(status: SessionStatus | undefined): string {
  return status?.run ? "Type to redirect the agent…" : "Give the agent a task…";
}

export interface Completion {
  /** The composer's whole text once this is chosen. */
  text: string;
  label: string;
  does: string;
}

const SUBCOMMANDS: Partial<Record<CommandName, readonly string[]>> = {
  queue: [...QUEUE_MODES, "reset", "edit", "remove", "move", "now"],
  subagents: ["list", "log", "info"],
  acp: ["spawn", "steer", "cancel", "close", "status", "sessions", "set-mode", "model", "doctor"],
};

/** Completes a command's name, or its first word. */
export function completions(text: string): Completion[] {
  const [, name, word] = /^\/([a-z]*)(?: ([a-z-]*))?$/i.exec(text)?.map((part) => part?.toLowerCase()) ?? [];
  if (name === undefined) return [];
  if (word === undefined) {
    return Object.entries(COMMANDS)
      .filter(([candidate]) => candidate.startsWith(name))
      .map(([candidate, { does }]) => ({ text: `/${candidate} `, label: `/${candidate}`, does }));
  }
  const words = Object.entries(SUBCOMMANDS).find(([command]) => command === name)?.[1] ?? [];
  return words
    .filter((candidate) => candidate.startsWith(word))
    .map((candidate) => ({ text: `/${name} ${candidate} `, label: `/${name} ${candidate}`, does: "" }));
}
