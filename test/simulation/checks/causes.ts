import type { Sender } from "../../../src/protocol/receipt.ts";
import type { Landed } from "../history.ts";

const PARENT = { id: "parent", role: "owner" } as const;

/** Everyone who may be stopping work in this commit. A sub-agent can also time out, or be stopped by its parent. */
export function stopsIn({ log }: Landed): Pick<Sender, "id" | "role">[] {
  const people = log.underWay("stop", "abort").map(({ caller }) => caller);
  return log.status?.parent ? [...people, PARENT] : people;
}
