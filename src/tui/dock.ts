/** The lines around the composer: what the session is doing, and what waits for it. */

import type { Link } from "../client/remote.ts";
import {
  activityLabel,
  commandOf,
  contextLabel,
  enterAction,
  type JobView,
  modelLabel,
  type SessionView,
  senderLabel,
  type WaitingInput,
} from "../client/view.ts";
import { COMMANDS } from "../protocol/commands.ts";
import { formatDuration, type Receipt } from "../protocol/receipt.ts";
import type { ChildStatus, SessionStatus } from "../protocol/status.ts";
import { localCommandOf } from "./keys.ts";
import { counted, type Hint, hints, oneLine, spread, wrap } from "./text.ts";
import { accent, bad, bold, caution, dim, plain, steering } from "./theme.ts";

export const SPINNER_MS = 120;

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const MAX_WAITING_LINES = 5;
const MAX_WORK_LINES = 3;

export function isWorking({ run, jobs, children }: SessionStatus): boolean {
  const running = run !== undefined && run.activity !== "paused";
  return running || jobs.length > 0 || children.some(({ state }) => state === "running");
}

export function linkLines(link: Link | undefined, width: number): string[] {
  switch (link?.state) {
    case "connecting":
      return [dim("Connecting…")];
    case "offline":
      return wrap("Offline, and reconnecting. What you send goes once the gateway is back.", width, caution);
    case "refused":
      return wrap(`Disconnected. ${link.error.message}`, width, bad);
    default:
      return [];
  }
}

export function activityLines(status: SessionStatus, width: number): string[] {
  const { run, pause, approvals } = status;
  const label = activityLabel(status);
  if (pause && (!run || run.activity === "paused")) {
    const keys = hints(
      [
        ["/resume", "continues"],
        ["Esc", "cancels"],
      ],
      width,
    );
    return [spread(caution(`‖ ${label}`), keys, width)];
  }
  if (!run) return [];
  const mark =
    approvals.length > 0 ? caution("?") : accent(SPINNER.charAt((Date.now() / SPINNER_MS) % SPINNER.length));
  return [
    spread(`${mark} ${label} ${dim(`· ${elapsed(run.startedAt)}`)}`, hints([["Esc", "stops"]], width), width),
  ];
}

/** Detached commands and running sub-agents. */
export function workLines(
  jobs: readonly JobView[],
  children: readonly ChildStatus[],
  width: number,
): string[] {
  const running = children.filter(({ state }) => state === "running");
  const jobLine = ({ id, title, output, startedAt }: JobView): string => {
    const printed = oneLine(
      output
        .trimEnd()
        .split(/[\r\n]/)
        .at(-1) ?? "",
      width,
    );
    return spread(
      `${steering("⇢")} ${dim(oneLine(id))} ${oneLine(title, width)}`,
      dim(`${printed}${printed && " · "}${elapsed(startedAt)}`),
      width,
    );
  };
  const childLine = ({ label, task, startedAt }: ChildStatus): string =>
    spread(
      `${accent("└")} ${oneLine(label, 30)} ${dim(oneLine(task, width))}`,
      dim(`${elapsed(startedAt)} · Ctrl+T opens`),
      width,
    );
  return [...atMost(jobs, jobLine, "job"), ...atMost(running, childLine, "sub-agent")];
}

function atMost<T>(all: readonly T[], draw: (item: T) => string, noun: string): string[] {
  if (all.length <= MAX_WORK_LINES + 1) return all.map(draw);
  return [
    ...all.slice(0, MAX_WORK_LINES).map(draw),
    dim(`  and ${all.length - MAX_WORK_LINES} more ${noun}s`),
  ];
}

export function waitingLines(
  waiting: readonly WaitingInput[],
  width: number,
  selected?: WaitingInput,
): string[] {
  const from = Math.max(0, (selected?.position ?? 0) - MAX_WAITING_LINES);
  const shown = waiting.slice(from, from + MAX_WAITING_LINES);
  const lines = shown.map((input) => {
    const { receipt, position, label } = input;
    const style = receipt.handling.mode === "steer" ? steering : dim;
    const text = (input === selected ? bold : plain)(summaryOf(receipt, width));
    return spread(
      `${input === selected ? accent("→") : style("◦")} ${dim(String(position))} ${text}`,
      style(label),
      width,
    );
  });
  return shown.length < waiting.length ? [...lines, dim(`  ${waiting.length} waiting in all`)] : lines;
}

export function recallLines(recallable: readonly Receipt[], width: number): string[] {
  const last = recallable.at(-1);
  if (!last) return [];
  const others = recallable.length > 1 ? ` and ${counted(recallable.length - 1, "other")}` : "";
  const text = `${caution("↶")} ${dim(`${last.state}:`)} ${summaryOf(last, width)}${dim(others)}`;
  return [spread(text, hints([["Ctrl+R", "recalls"]], width), width)];
}

export function footerLine({ sessionKey, status }: SessionView, width: number): string {
  if (!status) return dim(oneLine(sessionKey, width));
  const name = status.parent ? `${status.label ?? sessionKey}, a sub-agent of ${status.parent}` : sessionKey;
  const mode = status.queue.mode === "steer" ? "" : ` · ${status.queue.mode} mode`;
  const context = status.context.tokens > 0 ? ` · ${contextLabel(status)}` : "";
  return spread(dim(oneLine(name) + mode), dim(oneLine(modelLabel(status)) + context), width);
}

function summaryOf(receipt: Receipt, width: number): string {
  const from = receipt.kind === "message" && !receipt.sender.name ? "" : `${senderLabel(receipt)}: `;
  const files = receipt.attachments?.map(({ name }) => ` +${name}`).join("") ?? "";
  return oneLine(from + receipt.text.slice(0, 4 * width) + files, width);
}

function elapsed(since: number): string {
  const seconds = Math.max(0, Math.floor((Date.now() - since) / 1000));
  return seconds === 0 ? "0 s" : formatDuration(seconds * 1000);
}

/** The key that opens the approval, or else the waiting inputs. */
function pendingHints({ status, waiting }: SessionView, typed: string): Hint[] {
  const key = typed === "" ? "Tab" : "Ctrl+P";
  if (status?.approvals.length) return [[key, "answers the approval"]];
  return waiting.length > 0 ? [[key, "edits the queue"]] : [];
}

export function composerHints(view: SessionView, typed: string): Hint[] {
  const command = commandOf(typed);
  const local = localCommandOf(typed);
  const enter: Hint = ["Enter", local ? `runs /${local.name}` : enterAction(view.status, typed).hint];
  if (local) return [enter];
  if (command) return [enter, ["Usage:", COMMANDS[command].usage]];
  const pending = pendingHints(view, typed);
  const help: Hint[] = typed === "" ? [["?", "keys"]] : [];
  if (!view.status?.run) return [enter, ...pending, ["/", "commands"], ["@", "files"], ...help];
  const sends: Hint[] = [enter, ["Ctrl+S", "steers now"], ["Ctrl+Q", "after this run"]];
  return view.status.approvals.length > 0 ? [...pending, ...sends] : [...sends, ...pending, ...help];
}
