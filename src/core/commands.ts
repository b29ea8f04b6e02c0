/** Commands that read or change the session. Each is answered in the commit that carries it out. */
import type { QueueCommand } from "../protocol/parse-queue.ts";
import { REASONS, type Receipt } from "../protocol/receipt.ts";
import type { Refusal } from "../protocol/refusal.ts";
import { answerCommand } from "./approvals.ts";
import type { Change } from "./change.ts";
import { changeModel, resetContext } from "./compaction.ts";
import type { Order, Sent } from "./events.ts";
import { liftPause } from "./pause.ts";
import { editInput, noSuchPosition } from "./queue.ts";
import { describeQueue, describeSettings, describeStatus, describeStop, HELP } from "./reports.ts";
import { controls, ownersOnly } from "./rights.ts";
import type { Origin } from "./state.ts";
import { settingsFor } from "./steering.ts";
import { hasWork, stopWork } from "./stop.ts";
import { excerpt } from "./wording.ts";

const AT_ONCE = { mode: "steer", urgency: "now" } as const;

/** The command is stored with its reply, so that a resend is answered and not carried out again. */
export function runCommand(change: Change, sent: Sent, order: Order): Receipt | Refusal {
  const outcome = carryOut(change, sent.origin, order);
  if (typeof outcome !== "string" && outcome.code === "forbidden") return outcome;

  const reply = typeof outcome === "string" ? outcome : outcome.message;
  if (reply) change.post(sent.origin.route, { kind: "command", text: reply, inputId: sent.id });
  return change.accept(sent, {
    kind: "command",
    state: "answered",
    asked: AT_ONCE,
    handling: AT_ONCE,
    command: order.name === "reply" ? order.command : order.name,
    reply,
    ...(typeof outcome !== "string" && { refused: true }),
    closedAt: change.now,
  });
}

function carryOut(change: Change, origin: Origin, order: Order): string | Refusal {
  const isOwner = origin.sender.role === "owner";
  switch (order.name) {
    case "reply":
      return order.reply;
    case "help":
      return HELP;
    case "status":
      return describeStatus(change, origin);
    case "queue":
      return queue(change, origin, order.queue);
    case "stop":
      return describeStop(stopWork(change, "stopped", origin.sender), hasWork(change));
    case "pause":
      return isOwner ? pause(change) : ownersOnly("pause a session");
    case "resume":
      return resume(change, origin);
    case "approve":
    case "deny":
      return answerCommand(change, origin.sender, order.id, order.answer);
    case "new":
      return isOwner ? startAfresh(change) : ownersOnly("start a new conversation");
    case "compact":
      return isOwner ? compact(change, order.instructions) : ownersOnly("compact the context");
    case "model":
      return isOwner ? model(change, order.model, order.choices) : ownersOnly("change the model");
  }
}

function queue(change: Change, { sender, route }: Origin, command: QueueCommand): string | Refusal {
  const { session, moment } = change;
  if (command.action === "show") return describeQueue(change, route);
  if (command.action !== "change") {
    if (sender.role !== "owner") return ownersOnly("change the queue's settings");
    session.queue = command.action === "set" ? { ...session.queue, ...command.settings } : {};
    return describeSettings(settingsFor(session, moment.policy, route));
  }

  const waiting = change.waiting();
  const input = waiting[command.position - 1];
  if (!input) return noSuchPosition(command.position, waiting.length);
  const edited = editInput(change, sender, input.id, command.edit);
  if ("code" in edited) return edited;
  const verbs = { edit: "Edited", remove: "Removed", move: "Moved", now: "Promoted" };
  const why = command.edit.action === "now" && edited.reason ? `, but ${REASONS[edited.reason]}` : "";
  return `${verbs[command.edit.action]} "${excerpt(edited.text, 80)}"${why}.`;
}

function pause(change: Change): string {
  const { session } = change;
  if (!hasWork(change)) return "Nothing is running, so there is nothing to pause.";
  session.pause = "by-request";
  const when = session.harness ? "after the harness's current prompt" : "at the next boundary";
  return `Pausing ${when}. What you send meanwhile waits for /resume.`;
}

function resume(change: Change, { sender }: Origin): string | Refusal {
  const { pause, run } = change.session;
  if (!pause) return "This session is not paused.";
  const mayResume = pause === "by-request" ? sender.role === "owner" : !run || controls(sender, run.sender);
  if (!mayResume) return ownersOnly("resume this session");
  liftPause(change);
  return "Resumed.";
}

function startAfresh(change: Change): string {
  const stopped = stopWork(change, "reset");
  // With a run, the reset waits for its last results, which belong to the old context.
  if (!change.session.run) resetContext(change);
  const hadWork =
    stopped.runId !== undefined || stopped.cancelled.length + stopped.jobs + stopped.children > 0;
  return `Started a new conversation.${hadWork ? ` ${describeStop(stopped, false)}` : ""}`;
}

function compact({ session }: Change, instructions: string | undefined): string {
  if (session.harness) return "A harness looks after its own context.";
  if (session.context.tokens === 0) return "There is nothing to compact yet.";
  session.context.compact = { instructions };
  return session.run || session.pause
    ? "The context will be compacted before the next step."
    : "Compacting the context.";
}

function model({ session, moment }: Change, name: string | undefined, choices: string[] = []): string {
  if (session.harness) return "This session runs on a harness. Use /acp model.";
  const current = session.model ?? moment.policy.model;
  if (name === undefined || name === current) {
    const others = choices.filter((choice) => choice !== current).join(", ");
    return `The model is ${current ?? "not set"}.${others && `\nOthers: ${others}`}`;
  }
  changeModel(session, name);
  return `The model is now ${name}${session.run ? ", from the next step" : ""}.`;
}
