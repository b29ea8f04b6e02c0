/** The methods of OpenClaw's that its clients call, answered from ours. */
import * as z from "zod";
import type { Connection, Results } from "../../protocol/api.ts";
import { COMMANDS } from "../../protocol/commands.ts";
import { PARAMS } from "../../protocol/params.ts";
import { isOpen, type Receipt } from "../../protocol/receipt.ts";
import { CoxswainError } from "../../protocol/refusal.ts";
import type { ChatFeed } from "../chat-feed.ts";
import { validate } from "../requests.ts";
import { approvalRequest, messagesOf, sessionRow, userSays } from "./messages.ts";

export interface Context {
  connection: Connection;
  feed: ChatFeed;
  /** The client asked for our own events and answers. */
  native: boolean;
}

type Handler = (params: unknown, context: Context) => unknown;

const MOST_PENDING_SHOWN = 20;

const keyed = z.object({ key: PARAMS["sessions.status"].shape.sessionKey });
const patchParams = keyed.extend({ model: z.string().regex(/^\S+$/).optional() });

export const OPENCLAW_METHODS = new Map<string, Handler>([
  ["health", () => ({ ok: true, ts: Date.now() })],
  // Events come without asking.
  ["sessions.subscribe", () => ({ subscribed: true })],
  [
    "agents.list",
    () => ({ defaultId: "main", mainKey: "main", scope: "per-sender", agents: [{ id: "main" }] }),
  ],
  // Coxswain has neither questions nor plugins, and their terminal UI warns unless it can list them.
  ["question.list", () => ({ questions: [] })],
  ["plugin.approval.list", () => []],
  ["commands.list", listCommands],
  ["chat.history", history],
  ["sessions.describe", describe],
  ["sessions.create", create],
  ["sessions.reset", reset],
  ["sessions.patch", patch],
]);

/** These are ours as well, under the same names but in other shapes. */
export const SHARED_METHODS = new Map<string, Handler>([
  ["chat.send", send],
  ["sessions.list", listSessions],
  ["sessions.delete", remove],
]);

async function send(params: unknown, { connection }: Context): Promise<object> {
  const sent = await connection.call("chat.send", validate(PARAMS["chat.send"], params, "chat.send"));
  return { runId: sent.receipt.id, status: statusOf(sent), ...sent };
}

function statusOf({ receipt, duplicate }: Results["chat.send"]): string {
  if (!duplicate) return "started";
  return isOpen(receipt) ? "in_flight" : "ok";
}

async function listSessions(params: unknown, { connection }: Context): Promise<object> {
  const page = await connection.call(
    "sessions.list",
    validate(PARAMS["sessions.list"], params, "sessions.list"),
  );
  const sessions = page.sessions.map((summary) => ({
    ...sessionRow(summary),
    sessionKey: summary.sessionKey,
  }));
  return { ts: Date.now(), count: sessions.length, defaults: {}, sessions, next: page.next };
}

async function remove(params: unknown, { connection }: Context): Promise<object> {
  const sessionKey = keyed.safeParse(params).data?.key;
  const target = validate(PARAMS["sessions.delete"], sessionKey ? { sessionKey } : params, "sessions.delete");
  return { ok: true, ...(await connection.call("sessions.delete", target)) };
}

function listCommands(): object {
  const commands = Object.entries(COMMANDS).map(([name, { usage, does }]) => ({
    name,
    textAliases: [`/${name}`],
    description: does,
    source: "native",
    scope: "text",
    acceptsArgs: usage.includes(" "),
  }));
  return { commands };
}

async function history(params: unknown, { connection, feed }: Context): Promise<object> {
  const page = validate(PARAMS["sessions.history"], params, "chat.history");
  const { sessionKey } = page;
  const { entries, hasMore } = await connection.call("sessions.history", page);
  const summary = await connection.call("sessions.status", { sessionKey });
  const { run, approvals, waiting } = summary.status;
  const pending = waiting === 0 ? [] : await waitingInputs(connection, sessionKey);
  const items = pending.slice(0, MOST_PENDING_SHOWN).map((receipt) => {
    const { id, acceptedAt } = receipt;
    return { id, runId: id, acceptedAt, state: "queued", message: userSays(receipt) };
  });
  return {
    sessionKey,
    sessionInfo: sessionRow(summary),
    messages: [...entries.flatMap(messagesOf), ...approvals.map(approvalRequest)],
    hasMore,
    pendingInputs: { items, total: waiting },
    inFlightRun: run && { runId: run.id, text: feed.streaming(sessionKey) },
  };
}

/** A watch's snapshot has every open input, however long the session is. */
async function waitingInputs(connection: Connection, sessionKey: string): Promise<Receipt[]> {
  let receipts: Receipt[] | undefined;
  const stop = await connection.watch(sessionKey, (event) => {
    if (event.type === "update") receipts ??= event.receipts;
  });
  stop();
  return (receipts ?? []).filter(({ state }) => state === "waiting").sort((a, b) => a.rank - b.rank);
}

async function describe(params: unknown, { connection }: Context): Promise<object> {
  const { key } = validate(keyed, params, "sessions.describe");
  return { session: sessionRow(await connection.call("sessions.status", { sessionKey: key })) };
}

/** A session comes into being with its first message, so this only names one. */
function create(params: unknown): object {
  const { key = crypto.randomUUID() } = validate(keyed.partial(), params, "sessions.create");
  return { ok: true, key: key.startsWith("agent:") ? key : `agent:main:${key}` };
}

async function reset(params: unknown, { connection }: Context): Promise<object> {
  const { key } = validate(keyed, params, "sessions.reset");
  await command(connection, key, "/new");
  return { ok: true, key };
}

async function patch(params: unknown, { connection }: Context): Promise<object> {
  const { key, model } = validate(patchParams, params, "sessions.patch");
  if (!model) throw new CoxswainError("invalid", "Coxswain has no such setting. Only the model can be set.");
  const reply = await command(connection, key, `/model ${model}`);
  const summary = await connection.call("sessions.status", { sessionKey: key });
  if (summary.status.model !== model) throw new CoxswainError("invalid", reply);
  return { ok: true, key, entry: sessionRow(summary) };
}

async function command(connection: Connection, sessionKey: string, message: string): Promise<string> {
  const idempotencyKey = crypto.randomUUID();
  const { receipt } = await connection.call("chat.send", { sessionKey, message, idempotencyKey });
  return receipt.reply ?? "";
}
