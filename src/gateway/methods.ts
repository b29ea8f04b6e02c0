import type { Connection } from "../protocol/api.ts";
import { isMethod, PARAMS } from "../protocol/params.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import { validate } from "./requests.ts";

export const METHODS = [...Object.keys(PARAMS), "sessions.watch", "sessions.unwatch"];

export function callMethod(connection: Connection, method: string, params: unknown): Promise<unknown> {
  if (!isMethod(method)) throw new CoxswainError("invalid", `unknown method: ${method}`);
  return connection.call(method, validate(PARAMS[method], params ?? {}, method));
}
