import { COMMANDS, type CommandName } from "./commands.ts";
import { parseQueue, type QueueCommand } from "./parse-queue.ts";
import type { QueueMode, Urgency } from "./queue.ts";
import type { ApprovalAnswer } from "./status.ts";
import { keyword, takeWord, trimSeparator } from "./words.ts";

export type Command =
  | { name: "stop" | "pause" | "resume" | "status" | "new" | "help" }
  | { name: "btw"; question: string }
  | { name: "compact"; instructions?: string }
  | { name: "model"; model?: string }
  | { name: "approve" | "deny"; id?: string; answer: ApprovalAnswer }
  | { name: "queue"; queue: QueueCommand }
  /** These have parsers of their own, beside the code that carries them out. */
  | { name: "subagents"; args: string }
  | { name: "acp"; args: string };

export type Parsed =
  /** `stops` marks a bare "stop", which is a command only while there is work to stop. */
  | { type: "message"; text: string; mode?: QueueMode; urgency?: Urgency; stops?: boolean }
  | { type: "command"; command: Command }
  | { type: "mistake"; name: CommandName; problem?: string };

const HEAD = /^\s*\/([a-z]+)(?:@(\w+))?(?::|[.,;!?…。！？]*(?=\s|$))/i;
const STOP_WORD = /^\s*(?:stop|abort)[.!…。！]*\s*$/i;
/** Names that people bring from OpenClaw. Sent one as a message, a model might only pretend to obey. */
const ALIASES = new Map<string, CommandName>([
  ["reset", "new"],
  ["abort", "stop"],
  ["commands", "help"],
]);

/** The bot that a command names, as in `/stop@ourbot`. */
export function addresseeOf(text: string): string | undefined {
  return HEAD.exec(text)?.[2];
}

/** Never fails: text that only looks like a command is a message. */
export function parseInput(text: string, botName?: string): Parsed {
  const [head, word = "", addressee] = HEAD.exec(text) ?? [];
  const name = ALIASES.get(word.toLowerCase()) ?? word.toLowerCase();
  const forUs = addressee === undefined || addressee.toLowerCase() === botName?.toLowerCase();
  if (head && forUs && isCommandName(name)) return parseCommand(name, trimSeparator(text.slice(head.length)));
  return STOP_WORD.test(text) ? { type: "message", text, stops: true } : { type: "message", text };
}

export function usageOf(name: CommandName, problem?: string): string {
  const usage = `Usage: ${COMMANDS[name].usage}`;
  return problem ? `${problem}\n${usage}` : usage;
}

function isCommandName(word: string): word is CommandName {
  return Object.hasOwn(COMMANDS, word);
}

function parseCommand(name: CommandName, rest: string): Parsed {
  const args = rest.trim();
  const mistake: Parsed = { type: "mistake", name };
  const command = (command: Command): Parsed => ({ type: "command", command });
  switch (name) {
    case "steer":
    case "tell":
      return { type: "message", text: rest, mode: "steer", urgency: "now" };
    case "queue":
      return parseQueue(rest);
    case "stop":
    case "pause":
    case "resume":
    case "status":
    case "new":
    case "help":
      return args ? mistake : command({ name });
    case "btw":
      return args ? command({ name, question: rest }) : mistake;
    case "compact":
      return command({ name, instructions: args || undefined });
    case "model":
      return /\s/.test(args) ? mistake : command({ name, model: args || undefined });
    case "approve":
    case "deny": {
      const approval = parseApproval(name, args);
      return approval ? command(approval) : mistake;
    }
    case "subagents":
    case "acp":
      return command({ name, args: rest });
  }
}

function parseApproval(name: "approve" | "deny", args: string): Command | undefined {
  const [first, afterFirst] = takeWord(args);
  const [second, extra] = takeWord(afterFirst);
  const words = [first, second].map(keyword).filter((word) => word !== "");
  const always = name === "approve" && words.at(-1) === "always";
  const [id, ...others] = always ? words.slice(0, -1) : words;
  if (extra || others.length > 0) return undefined;
  return { name, id, answer: name === "deny" ? "deny" : always ? "always" : "once" };
}
