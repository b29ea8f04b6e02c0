/** Everything that a person might send. Each text is unique, so that it can be traced to its sender. */
import type { Method } from "../../src/protocol/params.ts";
import { DROP_POLICIES, QUEUE_MODES } from "../../src/protocol/queue.ts";
import type { Intent, SessionLog } from "./history.ts";
import type { Random } from "./random.ts";

export interface Action extends Intent {
  method: Method;
  params: object;
}

/** `id` is the action's idempotency key, if it needs one. */
type Choose = (id: string, random: Random, log: SessionLog) => Action;

const FILE = { fileName: "notes.txt", content: btoa("notes") };

export const ACTIONS = {
  say: [10, (id) => message(id, id)],
  steer: [6, (id) => message(id, `/steer ${id}`, { mode: "steer", urgency: "now" })],
  sayInMode: [
    6,
    (id, random) => {
      const mode = random.pick(QUEUE_MODES);
      return message(id, `/queue ${mode} ${id}`, { mode });
    },
  ],
  attach: [1, (id) => message(id, id, undefined, { attachments: [FILE], quote: "earlier" })],
  sayUnattended: [1, (id) => message(id, id, undefined, { unattended: true })],
  sayToRun: [1, (id, _, log) => message(id, id, undefined, { expectedRunId: log.status?.run?.id ?? "gone" })],

  stop: [2, (id) => command(id, "/stop", { does: "stop" })],
  reset: [1, (id) => command(id, "/new", { does: "stop", forOwners: true })],
  pause: [1, (id) => command(id, "/pause", { forOwners: true })],
  resume: [2, (id) => command(id, "/resume")],
  compact: [1, (id) => command(id, "/compact", { forOwners: true })],
  model: [
    1,
    (id, random) => command(id, `/model sim/${random.pick(["first", "second"])}`, { forOwners: true }),
  ],
  look: [1, (id, random) => command(id, random.pick(["/status", "/queue", "/subagents", "/btw why?"]))],
  configure: [1, (id, random) => command(id, `/queue ${queueSettings(random)}`, { forOwners: true })],
  answer: [
    3,
    (id, random, log) => {
      const approval = log.status?.approvals[0]?.id ?? "";
      return command(id, `${random.pick(["/approve", "/approve", "/deny"])} ${approval}`, {
        forOwners: true,
      });
    },
  ],
  spawnHarness: [1.5, (id) => command(id, "/acp spawn sim", { forOwners: true })],
  steerHarness: [
    1,
    (id) => command(id, `/acp steer --session agent:main:acp:sim ${id}`, { forOwners: true, text: id }),
  ],

  edit: [1, (id, random, log) => change("edit", random, log, { text: `edited ${id}` })],
  withdraw: [1, (_, random, log) => change("withdraw", random, log)],
  promote: [1, (_, random, log) => change("promote", random, log)],
  move: [1, (_, random, log) => change("move", random, log, { position: random.between(1, 3) })],
  editByCommand: [
    1,
    (id, random) =>
      random.pick([
        command(id, `/queue edit 1 edited ${id}`, { does: "edit", text: `edited ${id}` }),
        command(id, "/queue remove 1", { does: "withdraw" }),
        command(id, "/queue now 2", { does: "promote" }),
        command(id, "/queue move 2 1", { does: "move" }),
      ]),
  ],
  abort: [
    1,
    (_, random, log) => {
      const runId = random.chance(0.5) ? someInput(random, log) : undefined;
      return { does: "abort", method: "chat.abort", params: { runId } };
    },
  ],
} satisfies Record<string, [weight: number, choose: Choose]>;

export function command(idempotencyKey: string, message: string, intent?: Partial<Intent>): Action {
  return { does: "command", ...intent, method: "chat.send", params: { idempotencyKey, message } };
}

function message(id: string, message: string, handling?: Intent["handling"], more?: object): Action {
  const params = { idempotencyKey: id, message, ...more };
  return { does: "message", text: id, handling, method: "chat.send", params };
}

function change(
  does: "edit" | "withdraw" | "promote" | "move",
  random: Random,
  log: SessionLog,
  more?: { text?: string; position?: number },
): Action {
  return {
    does,
    text: more?.text,
    method: `inputs.${does}`,
    params: { id: someInput(random, log), ...more },
  };
}

function someInput(random: Random, log: SessionLog): string {
  const waiting = log.where(({ state }) => state === "waiting");
  const inputs = waiting.length > 0 && random.chance(0.8) ? waiting : log.where(() => true);
  return inputs.length > 0 ? random.pick(inputs).receipt.id : "nothing";
}

function queueSettings(random: Random): string {
  const options = ["urgency:now", "cap:2", "debounce:50", `drop:${random.pick(DROP_POLICIES)}`];
  return random.chance(0.2) ? "reset" : `${random.pick(QUEUE_MODES)} ${random.pick(options)}`;
}
