import type { Sent } from "../../core/events.ts";
import { digestOf } from "../digest.ts";
import type { Asked } from "../methods/asked.ts";

/** Follows from the command's own id, so that what it does in another session is done once however often it is sent. */
export function relayedId({ sessionKey, sent }: Asked): string {
  return `acp-${digestOf(JSON.stringify([sessionKey, sent.id, sent.digest]))}`;
}

/** The command, as something for the harness session's inbox. */
export function relayed(asked: Asked): Sent {
  return { ...asked.sent, id: relayedId(asked) };
}
