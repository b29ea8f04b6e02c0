import { type Call, type Input, type Landed, reporterOf, type SessionLog } from "../history.ts";
import { stopsIn } from "./causes.ts";
import type { MakeCheck } from "./check.ts";

/** Sub-agents and jobs are heard from once, unless they were stopped, and then they do stop. */
export const reportsOnce: MakeCheck = ({ history }, fail) => {
  function checkReport(log: SessionLog, child: string): void {
    const isExtra = reportsFrom(log, child).length > history.tasksOf(child).length;
    if (isExtra) fail(`${child} reported more often than it was asked`);
  }

  function checkJobResult(log: SessionLog, call: Call): void {
    const results = log.where(({ kind }, input) => kind === "job" && input.call === call);
    if (results.length > 1) fail(`the job of ${call.id} reported twice`);
    if (isLeftRunning(call)) fail(`the job of ${call.id} is reported as ended, and runs on`);
  }

  function checkEndedJobs(landed: Landed): void {
    const { log, changes, statusBefore, entries } = landed;
    for (const { id, title } of statusBefore?.jobs ?? []) {
      if (log.status?.jobs.some((job) => job.id === id)) continue;
      const hasReported = changes.some(
        ({ receipt, input }) => receipt.kind === "job" && input.call?.id === title,
      );
      const wasKilled = entries.some(
        (entry) => entry.type === "result" && entry.text.includes("being killed"),
      );
      if (!hasReported && !wasKilled && stopsIn(landed).length === 0) fail(`job ${id} ended without a word`);
    }
  }

  /** Once a parent has no more letters for a sub-agent that it stopped, that one must be stopping. */
  function checkStoppedChildren({ log, session }: Landed): void {
    for (const { sessionKey, state } of log.status?.children ?? []) {
      if (state !== "stopped" || session.outbox.some(({ to }) => to === sessionKey)) continue;
      const run = history.log(sessionKey).status?.run;
      const goesOn = ({ receipt }: Input) =>
        receipt.state === "waiting" || (receipt.id === run?.id && run.activity !== "stopping");
      if (history.tasksOf(sessionKey).some(goesOn))
        fail(`${sessionKey} was stopped, and goes on with its task`);
    }
  }

  return {
    commit(landed) {
      for (const { receipt, before, input } of landed.changes) {
        if (!before && receipt.kind === "report") checkReport(landed.log, reporterOf(receipt));
        if (!before && receipt.kind === "job") checkJobResult(landed.log, input.call);
      }
      checkEndedJobs(landed);
      checkStoppedChildren(landed);
    },

    end() {
      for (const log of history.logs.values()) {
        for (const { id } of log.status?.jobs ?? []) fail(`job ${id} of ${log.key} never ended`);
        for (const { sessionKey, state } of log.status?.children ?? []) {
          const isSilent = state !== "stopped" && reportsFrom(log, sessionKey).length === 0;
          if (state === "running" || isSilent) fail(`${sessionKey} never reported`);
        }
      }
    },
  };
};

function reportsFrom(log: SessionLog, child: string): Input[] {
  return log.where((receipt) => receipt.kind === "report" && reporterOf(receipt) === child);
}

/** What a dead process left must be reclaimed. One that was only taken for dead ends its own work later. */
function isLeftRunning({ result, host, signal }: Call): boolean {
  if (result) return false;
  return host?.state === "dead" ? !signal?.aborted : !host?.wasDisrupted;
}
