import { isMethod, PARAMS, parseParams } from "../protocol/params.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { type Context, OPENCLAW_METHODS, SHARED_METHODS } from "./openclaw/methods.ts";

export const METHODS = [
  ...Object.keys(PARAMS),
  "sessions.watch",
  "sessions.unwatch",
  ...OPENCLAW_METHODS.keys(),
];

/** Whatever touches a session goes through the caller's connection, which checks their rights. */
export function callMethod(method: string, params: unknown, context: Context): unknown {
  const handler = OPENCLAW_METHODS.get(method) ?? (context.native ? undefined : SHARED_METHODS.get(method));
  if (handler) return handler(params, context);
  // OpenClaw's clients know a missing feature by these very words.
  if (!isMethod(method)) throw new CoxswainError("invalid", `unknown method: ${method}`);
  return context.connection.call(method, parseParams(method, params));
}
