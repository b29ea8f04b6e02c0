import { isOpen } from "../../../src/protocol/receipt.ts";
import { isSteer, type SessionLog } from "../history.ts";
import type { MakeCheck } from "./check.ts";

/**
 * On one node a tool may not even start. Across nodes its launch may not be committed, since a steer
 * can be accepted elsewhere between that commit and the start.
 */
export const noToolBehindSteer: MakeCheck = ({ deployment, history }, fail) => {
  function requireNoneUnread(log: SessionLog, callId: string, asOf: number): void {
    const unread = log.where(
      (receipt, { seen, steersSince }) => isSteer(receipt) && isOpen(receipt) && !seen && steersSince <= asOf,
    );
    for (const { receipt } of unread) fail(`${callId} went ahead before the model had read ${receipt.id}`);
  }

  return {
    toolStart({ call }) {
      if (deployment !== "cluster") requireNoneUnread(call.log, call.id, call.log.version);
    },

    commit({ log, launches, entries, version }) {
      for (const { id } of launches) requireNoneUnread(log, id, version);
      // These are launched and finished in one commit.
      for (const entry of entries) {
        const call = entry.type === "result" && entry.outcome === "done" && history.calls.get(entry.callId);
        if (call && (call.name === "spawn" || call.name === "tell")) requireNoneUnread(log, call.id, version);
      }
    },
  };
};
