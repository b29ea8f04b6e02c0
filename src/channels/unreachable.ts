import { messageOf } from "../protocol/refusal.ts";
import type { Fault } from "./channel.ts";

/** The fault for an error that is not the service's own answer. `fetch` keeps the telling part in `cause`. */
export function unreachable(service: string, error: unknown): Fault {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return { kind: "passing", message: `${service} cannot be reached (${messageOf(cause)}).` };
}
