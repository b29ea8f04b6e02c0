import { isOpen } from "../../../src/protocol/receipt.ts";
import type { MakeCheck } from "./check.ts";

export const exactlyOnce: MakeCheck = ({ history }, fail) => ({
  answer({ request, log }) {
    const { id, fate, does, method, receipt, duplicate } = request;
    if (method !== "chat.send" || fate === "unknown") return;
    if (does === "reuse-key") {
      if (fate !== "key-used" && fate !== "forbidden") fail(`other text under the key ${id} was ${fate}`);
      return;
    }
    const sameSend = (other) => other !== request && other.id === id && other.method === method;
    const first = request.after.find(sameSend)?.receipt;
    if (
      first &&
      !(duplicate && receipt?.number === first.number && receipt.acceptedAt === first.acceptedAt)
    ) {
      fail(`the resend of ${id} was ${fate}, and did not get the first receipt`);
    }
    const isNews = (send) => send.fate === "accepted" && !send.duplicate;
    if (isNews(request) && log.requests.filter(sameSend).some(isNews)) fail(`${id} was accepted twice`);
  },

  commit({ log, changes, entries }) {
    for (const { receipt, before, input } of changes) {
      if (before && !isOpen(before)) fail(`${receipt.id} was ${before.state}, and is now ${receipt.state}`);
      if (before || receipt.kind !== "message") continue;
      const twins = log.where(({ kind }, { texts }) => kind === "message" && texts[0] === input.texts[0]);
      if (twins.length > 1) fail(`"${receipt.text}" became two inputs`);
    }
    for (const entry of entries) {
      if (entry.type === "input" && log.inputs.get(entry.inputId)?.entry !== entry) {
        fail(`${entry.inputId} entered the transcript twice, or without a receipt`);
      }
    }
  },

  modelRequest({ request }) {
    const ids = request.context.flatMap((entry) => (entry.type === "input" ? entry.inputId : []));
    if (new Set(ids).size < ids.length) fail(`the model was sent an input twice: ${ids}`);
  },

  harnessRead({ inputs, isResumed }) {
    for (const { receipt, seen, wasResumed } of inputs) {
      if (seen && !isResumed && !wasResumed)
        fail(`the harness was given ${receipt.id} again, and not told so`);
    }
  },

  end() {
    for (const log of history.logs.values()) {
      for (const { receipt } of log.where(isOpen)) fail(`${receipt.id} never got a final receipt`);
    }
  },
});
