/** A plain client of Gateway protocol 4. Coxswain and OpenClaw are both driven by it. */
import { randomUUID } from "node:crypto";
import WebSocket from "ws";
import type { Conversation } from "./contestant.ts";

export const TOKEN = "a-token-for-the-benchmarks-only";

export interface Socket {
  call(method: string, params: object): Promise<unknown>;
  conversation(sessionKey?: string): Conversation;
  close(): void;
}

interface Pending<T> {
  resolve(value: T): void;
  reject(error: Error): void;
}

interface ChatEvent {
  runId: string;
  state: string;
  errorMessage?: string;
  message?: { content: { text?: string }[] };
}

export function newSessionKey(): string {
  return `agent:main:${randomUUID()}`;
}

export async function openSocket(port: number, caps: string[] = []): Promise<Socket> {
  const ws = new WebSocket(`ws://127.0.0.1:${port}`);
  await challengeOf(ws);
  const calls = new Map<string, Pending<unknown>>();
  const runs = new Map<string, Pending<string>>();
  let lastId = 0;

  ws.on("message", (data) => {
    const { type, id, ok, event, payload, error } = JSON.parse(data.toString());
    if (event === "chat") hearChat(runs, payload);
    if (type !== "res") return;
    if (ok) calls.get(id)?.resolve(payload);
    else calls.get(id)?.reject(new Error(error.message));
    calls.delete(id);
  });
  ws.on("close", () => {
    for (const { reject } of [...calls.values(), ...runs.values()]) reject(new Error("The gateway hung up."));
  });

  const call = (method: string, params: object): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const id = `${++lastId}`;
      calls.set(id, { resolve, reject });
      ws.send(JSON.stringify({ type: "req", id, method, params }));
    });

  await call("connect", {
    minProtocol: 4,
    maxProtocol: 4,
    client: { id: "gateway-client", mode: "backend", version: "1", platform: process.platform },
    role: "operator",
    scopes: ["operator.admin"],
    auth: { token: TOKEN },
    caps,
  }).catch((error) => {
    ws.terminate();
    throw error;
  });

  return {
    call,
    conversation: (sessionKey = newSessionKey()) => ({
      run: (message) =>
        new Promise((resolve, reject) => {
          const idempotencyKey = randomUUID();
          runs.set(idempotencyKey, { resolve, reject });
          call("chat.send", { sessionKey, message, idempotencyKey }).catch(reject);
        }),
      async steer(text) {
        await call("chat.send", { sessionKey, message: `/steer ${text}`, idempotencyKey: randomUUID() });
      },
    }),
    close() {
      runs.clear();
      ws.terminate();
    },
  };
}

/** A gateway that is still starting may refuse the connection, or take it and hang up. */
function challengeOf(ws: WebSocket): Promise<unknown> {
  return new Promise((resolve, reject) => {
    ws.once("message", resolve).on("error", reject);
    ws.once("close", () => reject(new Error("The gateway hung up.")));
  });
}

function hearChat(
  runs: Map<string, Pending<string>>,
  { runId, state, message, errorMessage }: ChatEvent,
): void {
  if (state === "delta" || state === "status") return;
  const run = runs.get(runId);
  runs.delete(runId);
  if (state === "final") run?.resolve(message?.content.map(({ text }) => text).join("") ?? "");
  else run?.reject(new Error(`The run ended as ${state}. ${errorMessage ?? ""}`));
}
