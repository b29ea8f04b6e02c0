import { isOpen } from "../../../src/protocol/receipt.ts";
import { isSteer } from "../history.ts";
import type { MakeCheck } from "./check.ts";

export const noStrandedInput: MakeCheck = ({ history }, fail) => ({
  commit({ log, entries, unfinished }) {
    const [open] = log.where(isOpen);
    if (open && !unfinished && !log.status?.pause) {
      fail(`${open.receipt.id} is open, and the commit leaves nobody to come back for it`);
    }

    for (const end of entries) {
      // A harness may decline a steer, and a run that only compacts has no input and takes none.
      if (end.type !== "run-end" || end.outcome !== "answered") continue;
      if (log.isHarness || !log.inputs.has(end.runId)) continue;
      const left = log.where(
        (receipt, { entry }) => isSteer(receipt) && (entry ? entry.seq > end.seq : isOpen(receipt)),
      );
      for (const { receipt } of left) fail(`run ${end.runId} completed while the steer ${receipt.id} waited`);
    }
  },

  quiet() {
    const logs = [...history.logs.values()];
    for (const log of logs.filter(({ status }) => !status?.pause)) {
      for (const { receipt } of log.where(isOpen)) {
        fail(`${receipt.id} is ${receipt.state} in ${log.key}, with no run, wake time or hold to come`);
      }
    }
  },
});
