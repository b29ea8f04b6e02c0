import type { ResultEntry } from "../../../src/protocol/entry.ts";
import type { Call } from "../history.ts";
import { outputOf } from "../ports/tools.ts";
import type { MakeCheck } from "./check.ts";

const WITH_TOOLS = ["read", "write", "exec"];

export const atMostOneStart: MakeCheck = ({ history, deployment }, fail) => ({
  toolStart({ host, call }) {
    if (call.host) fail(`${call.id} started on ${call.host.name}, and again on ${host.name}`);
    if (call.launchedIn === undefined) fail(`${call.id} started before its launch was stored`);
    // A node that was taken for dead may still start what it had launched, which "unknown" allows for.
    const mayBeLate = deployment === "cluster" && call.entry?.outcome === "unknown";
    if (call.entry && !mayBeLate) fail(`${call.id} started after the model was told "${call.entry.outcome}"`);
  },

  commit({ entries }) {
    for (const entry of entries) {
      const call = entry.type === "result" && history.calls.get(entry.callId);
      if (!call) continue;
      if (call.entry !== entry) fail(`${call.id} got a second result`);
      else if (WITH_TOOLS.includes(call.name) && !isTrue(entry, call)) {
        const truth = call.result?.outcome ?? (call.host ? "still running" : "never started");
        fail(`the model is told that ${call.id} is "${entry.outcome}", and it is ${truth}`);
      }
    }
  },

  end() {
    for (const { id, launchedIn, entry } of history.calls.values()) {
      if (launchedIn !== undefined && !entry) fail(`${id} was launched, and never got a result`);
    }
  },
});

function isTrue({ outcome, text }: ResultEntry, call: Call): boolean {
  const { host, result, signal, launchedIn } = call;
  switch (outcome) {
    case "skipped":
    case "denied":
      return launchedIn === undefined;
    case "done":
    case "failed":
      return host ? result?.outcome === outcome && result.text === text : outcome === "failed" && !launchedIn;
    case "running":
      return call.name === "exec" && host !== undefined && text.includes(outputOf(call));
    case "interrupted":
      // It either said so itself, or was told to end and did not answer in time.
      return signal?.aborted === true && (result?.text === text || text.includes("may have had effects"));
    case "unknown":
      return host ? host.wasDisrupted : launchedIn !== undefined;
  }
}
