/** `/subagents`. It only looks. */
import { controls } from "../../core/rights.ts";
import type { Child } from "../../core/state.ts";
import { count, excerpt } from "../../core/wording.ts";
import { type Entry, textOf } from "../../protocol/entry.ts";
import { usageOf } from "../../protocol/parse-command.ts";
import { formatDuration } from "../../protocol/receipt.ts";
import { invalid, type Refusal } from "../../protocol/refusal.ts";
import { keyword, parsePosition } from "../../protocol/words.ts";
import type { Engine } from "../engine.ts";
import type { Asked } from "./asked.ts";

const MISTYPED = invalid(usageOf("subagents"));
const LOG_LINES = 20;
const MOST_LOG_LINES = 200;

export async function describeSubagents(
  { engine, sessionKey, sent }: Asked,
  args: string,
): Promise<string | Refusal> {
  const [verb = "list", name, ...options] = args.split(/\s+/).filter(Boolean);
  const action = keyword(verb);
  const all = (await engine.peek(sessionKey))?.session.children ?? [];
  const children = all.filter((child) => controls(sent.origin.sender, child.sender));
  if (action === "list" && name === undefined) return list(children);
  if ((action !== "log" && action !== "info") || name === undefined) return MISTYPED;

  const position = parsePosition(name);
  const child = position
    ? children[position - 1]
    : children.findLast(({ sessionKey, label }) => name === sessionKey || keyword(name) === keyword(label));
  if (!child) return invalid(`There is no sub-agent "${excerpt(name, 80)}".\n${list(children)}`);
  if (action === "info") return options.length > 0 ? MISTYPED : info(engine, child);

  const withTools = options.map(keyword).includes("tools");
  const [limit, ...others] = options.filter((option) => keyword(option) !== "tools").map(parsePosition);
  if (others.length > 0 || (limit === undefined && options.length > Number(withTools))) return MISTYPED;
  return log(engine, child, Math.min(limit ?? LOG_LINES, MOST_LOG_LINES), withTools);
}

function list(children: readonly Child[]): string {
  const lines = children.map(
    ({ label, state, task }, index) => `${index + 1}. ${label} · ${state} · ${excerpt(task, 80)}`,
  );
  return lines.join("\n") || "This session has no sub-agents.";
}

async function info(engine: Engine, child: Child): Promise<string> {
  const { clock, policy } = engine.options;
  const session = (await engine.peek(child.sessionKey))?.session;
  return [
    `Sub-agent: ${child.label}`,
    `Session: ${child.sessionKey}`,
    `State: ${child.state}, started ${formatDuration(clock.now() - child.startedAt)} ago`,
    `Task: ${child.task}`,
    session?.harness ? `Harness: ${session.harness.agent}` : `Model: ${session?.model ?? policy.model}`,
    session && `Used: ${count(session.usage.input + session.usage.output, "token")}`,
    ...child.approvals.map(({ id, title }) => `Approval ${id}: ${excerpt(title, 200)}`),
  ]
    .filter(Boolean)
    .join("\n");
}

async function log(
  engine: Engine,
  { sessionKey }: Child,
  limit: number,
  withTools: boolean,
): Promise<string> {
  let lines: string[] = [];
  let to = (await engine.peek(sessionKey))?.session.last.seq ?? 0;
  for (; to > 0 && lines.length < limit; to -= MOST_LOG_LINES) {
    const entries = await engine.entries(sessionKey, Math.max(1, to - MOST_LOG_LINES + 1), to);
    lines = [...entries.flatMap((entry) => lineOf(entry, withTools) || []), ...lines];
  }
  return lines.slice(-limit).join("\n") || "It has written nothing yet.";
}

function lineOf(entry: Entry, withTools: boolean): string | false {
  if (entry.type === "input") return `> ${excerpt(entry.text, 500)}`;
  if (entry.type === "reply") return excerpt(textOf(entry.parts), 500);
  if (entry.type === "result")
    return withTools && `[${entry.name}: ${excerpt(entry.title, 120)} · ${entry.outcome}]`;
  return entry.type === "run-end" && entry.outcome !== "answered" && `[${entry.error ?? entry.outcome}]`;
}
