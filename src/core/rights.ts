import { type Sender, sameRoute } from "../protocol/receipt.ts";
import type { Refusal } from "../protocol/refusal.ts";
import type { Origin } from "./state.ts";

/** Owners control everything in a session, and guests only what is their own. */
export function controls(sender: Sender, other: Sender): boolean {
  return sender.role === "owner" || (other.role === "guest" && other.id === sender.id);
}

/** Whether two pieces of work may share a run: the same rights, and the same place for the answer. */
export function sameOrigin(a: Origin, b: Origin): boolean {
  return controls(a.sender, b.sender) && controls(b.sender, a.sender) && sameRoute(a.route, b.route);
}

export function originOf({ sender, route, unattended }: Origin): Origin {
  return { sender, route, unattended };
}

export function ownersOnly(what: string): Refusal {
  return { code: "forbidden", message: `Only an owner can ${what}.` };
}
