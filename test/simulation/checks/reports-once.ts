import { reporterOf } from "../history.ts";
import { stopsIn } from "./causes.ts";
import type { MakeCheck } from "./check.ts";

/** Sub-agents and jobs are heard from once, unless they were stopped, and then they do stop. */
export const reportsOnce: MakeCheck = ({ history }, fail) => ({
  commit(landed) {
    const { log, changes, session, statusBefore, entries } = landed;
    for (const { receipt, before, input } of changes) {
      if (before) continue;
      if (receipt.kind === "report") {
        const child = reporterOf(receipt);
        const reports = log.where((other) => other.kind === "report" && reporterOf(other) === child);
        if (reports.length > history.tasksOf(child).length)
          fail(`${child} reported more often than it was asked`);
      }
      if (receipt.kind === "job") {
        const { call } = input;
        if (log.where(({ kind }, other) => kind === "job" && other.call === call).length > 1) {
          fail(`the job of ${call?.id} reported twice`);
        }
        const isLeftRunning =
          !call?.result && (call?.host?.state === "dead" ? !call.signal?.aborted : !call?.host?.wasDisrupted);
        if (isLeftRunning) fail(`the job of ${call?.id} is reported as ended, and runs on`);
      }
    }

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

    for (const { sessionKey, state } of log.status?.children ?? []) {
      if (state !== "stopped" || session.outbox.some(({ to }) => to === sessionKey)) continue;
      const tasks = history.tasksOf(sessionKey);
      const run = history.log(sessionKey).status?.run;
      const goesOn = ({ receipt }) =>
        receipt.state === "waiting" || (receipt.id === run?.id && run.activity !== "stopping");
      if (tasks.some(goesOn)) fail(`${sessionKey} was stopped, and goes on with its task`);
    }
  },

  end() {
    for (const log of history.logs.values()) {
      for (const { id } of log.status?.jobs ?? []) fail(`job ${id} of ${log.key} never ended`);
      for (const { sessionKey, state } of log.status?.children ?? []) {
        const [report] = log.where(
          (receipt) => receipt.kind === "report" && reporterOf(receipt) === sessionKey,
        );
        if (state === "running" || (state !== "stopped" && !report)) fail(`${sessionKey} never reported`);
      }
    }
  },
});
