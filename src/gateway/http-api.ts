/** The engine's methods as HTTP routes. A route only gathers parameters, from its path, query and body. */
import type { IncomingMessage, ServerResponse } from "node:http";
import * as z from "zod";
import type { Connection } from "../protocol/api.ts";
import { tooLarge } from "../protocol/frames.ts";
import { type Method, PARAMS } from "../protocol/params.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import type { EventStreams } from "./event-stream.ts";
import { readJson, validate } from "./requests.ts";
import { watchParams } from "./watches.ts";

const SESSION = "/v1/sessions/:sessionKey";

const ROUTES = Object.entries<Method | "events">({
  "GET /v1/sessions": "sessions.list",
  [`GET ${SESSION}`]: "sessions.status",
  [`DELETE ${SESSION}`]: "sessions.delete",
  [`GET ${SESSION}/history`]: "sessions.history",
  [`GET ${SESSION}/events`]: "events",
  [`POST ${SESSION}/stop`]: "chat.abort",
  [`POST ${SESSION}/inputs`]: "chat.send",
  [`GET ${SESSION}/inputs`]: "inputs.list",
  [`GET ${SESSION}/inputs/:id`]: "inputs.get",
  [`PATCH ${SESSION}/inputs/:id`]: "inputs.edit",
  [`DELETE ${SESSION}/inputs/:id`]: "inputs.withdraw",
  [`POST ${SESSION}/inputs/:id/promote`]: "inputs.promote",
  [`POST ${SESSION}/inputs/:id/move`]: "inputs.move",
  [`GET ${SESSION}/attachments/:blob`]: "attachments.get",
}).map(([route, action]) => ({
  pattern: new RegExp(`^${route.replace(/:(\w+)/g, "(?<$1>[^/]+)")}/?$`),
  action,
}));

/** A misspelt key is refused here, though the socket has to ignore it for OpenClaw's clients. */
const sendParams = PARAMS["chat.send"].strict();
const bodyObject = z.record(z.string(), z.unknown());

export interface ApiCall {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  connection: Connection;
}

export async function serveApi(call: ApiCall, streams: EventStreams, maxBodyBytes: number): Promise<void> {
  const { request, response, url, connection } = call;
  const { action, fromPath } = route(`${request.method} ${url.pathname}`);
  const given = request.method === "GET" ? fromQuery(url) : await fromBody(request, maxBodyBytes);
  const params = { ...given, ...fromPath };

  if (action === "events") {
    const since = numeric(request.headers["last-event-id"]) ?? given.since;
    await streams.follow(connection, validate(watchParams, { ...params, since }, "request"), response);
  } else if (action === "chat.send") {
    const idempotencyKey = request.headers["idempotency-key"] ?? crypto.randomUUID();
    const sent = await connection.call(
      action,
      validate(sendParams, { idempotencyKey, ...params }, "request"),
    );
    sendJson(response, sent.duplicate ? 200 : 201, sent);
  } else {
    sendJson(response, 200, await connection.call(action, validate(PARAMS[action], params, "request")));
  }
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.statusCode = status;
  response.setHeader("content-type", "application/json").end(`${JSON.stringify(body)}\n`);
}

function route(line: string): { action: Method | "events"; fromPath: Record<string, string> } {
  for (const { pattern, action } of ROUTES) {
    const match = pattern.exec(line);
    if (!match) continue;
    const parts = Object.entries(match.groups ?? {}).map(([name, part]) => [name, decode(part)]);
    return { action, fromPath: Object.fromEntries(parts) };
  }
  throw new CoxswainError("not-found", `The API has no ${line}. Its routes are in docs/http-api.md.`);
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new CoxswainError("invalid", "The path has a broken escape. Write a percent sign as %25.");
  }
}

/** Every query parameter is a number, but for the cursor of the list of sessions. */
function fromQuery({ searchParams, pathname }: URL): Record<string, unknown> {
  const isCursor = (name: string): boolean => name === "after" && /^\/v1\/sessions\/?$/.test(pathname);
  return Object.fromEntries(
    [...searchParams].map(([name, text]) => [name, isCursor(name) ? text : numeric(text)]),
  );
}

function numeric(text: string | string[] | undefined): unknown {
  return typeof text === "string" && /^\d+$/.test(text) ? Number(text) : text || undefined;
}

async function fromBody(request: IncomingMessage, maxBytes: number): Promise<Record<string, unknown>> {
  if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return bytes === 0
    ? {}
    : validate(bodyObject, readJson(new TextDecoder().decode(Buffer.concat(chunks))), "body");
}
