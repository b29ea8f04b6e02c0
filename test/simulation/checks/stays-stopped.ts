import type { Receipt } from "../../../src/protocol/receipt.ts";
import { type Input, mayControl, reporterOf, type SessionLog } from "../history.ts";
import type { MakeCheck } from "./check.ts";

/** Nothing that was accepted or begun before a `/stop` or `/new` does anything after it. */
export const staysStopped: MakeCheck = ({ history, deployment }, fail) => {
  const stops = new Map<SessionLog, Input[]>();

  /** The stop, committed before `version`, that covers this input and the run that it started. */
  function stopOf(log: SessionLog, id: string | undefined, version: number): Input | undefined {
    const receipt = log.inputs.get(id)?.receipt;
    const covers = ({ receipt: stop, acceptedIn }: Input) =>
      acceptedIn < version && stop.number > receipt.number && mayControl(stop.sender, receipt.sender);
    return receipt && stops.get(log)?.find(covers);
  }

  function requireUnstopped(log: SessionLog, id: string | undefined, version: number, what: string): void {
    const stop = stopOf(log, id, version);
    if (stop) fail(`${what}, after ${stop.receipt.id} had stopped ${id}`);
  }

  function runBehind(news: Receipt, { call }: Input): string | undefined {
    if (news.kind === "job") return call?.runId;
    // A later run may have given the same sub-agent another task, which may still be on its way.
    const tells = [...history.calls.values()].filter(
      ({ log, name, entry }) => log === call?.log && name === "tell" && entry?.outcome === "done",
    );
    return tells.length > 0 ? undefined : history.tasksOf(reporterOf(news))[0]?.call?.runId;
  }

  return {
    commit({ log, version, changes, entries, launches }) {
      for (const { input, receipt, before } of changes) {
        const { id, kind, state, command } = receipt;
        if (command === "stop" || command === "new") stops.set(log, [...(stops.get(log) ?? []), input]);
        if (!before && (kind === "job" || kind === "report")) {
          requireUnstopped(log, runBehind(receipt, input), version, `the ${kind} ${id} arrived`);
        }
        if (before && state === "waiting") requireUnstopped(log, id, version, "it is waiting again");
      }
      for (const entry of entries) {
        // A harness may have taken its input just before the stop.
        if (entry.type === "input" && !log.isHarness) {
          requireUnstopped(log, entry.inputId, version, "it was delivered");
          requireUnstopped(log, entry.runId, version, `${entry.inputId} joined the run`);
        }
        if (entry.type === "run-end" && entry.outcome === "answered") {
          requireUnstopped(log, entry.runId, version, "the run went on to its answer");
        }
      }
      for (const { id, runId } of launches) requireUnstopped(log, runId, version, `${id} was launched`);
    },

    // The owner of a run hears of a stop on another node a moment after its sender does.
    modelRequest({ log, kind, request }) {
      const runId = request.context.at(-1)?.runId;
      const stop = kind === "step" && deployment !== "cluster" && stopOf(log, runId, Infinity);
      if (stop && stop.request?.fate === "accepted")
        fail(`run ${runId} asked the model after ${stop.receipt.id}`);
    },

    answer({ request, log }) {
      if (request.does !== "stop" || request.fate !== "accepted" || deployment === "cluster") return;
      // The caller hears first, and the aborts follow in the same turn.
      request.host.later(0, () => {
        for (const { id, runId, host, result, signal, ...call } of history.calls.values()) {
          const runsOn = call.log === log && host?.state === "up" && !result && !signal?.aborted;
          if (runsOn)
            requireUnstopped(log, runId, log.inputs.get(request.id).acceptedIn + 1, `${id} runs on`);
        }
      });
    },
  };
};
