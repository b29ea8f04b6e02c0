import type { MakeCheck } from "./check.ts";

/** A process can die at any step and keeps nothing, so only what is on the disk counts as stored. */
export const storedFirst: MakeCheck = (_, fail) => ({
  answer({ request, log }) {
    const { id, fate, method, does, text } = request;
    const input = log.inputs.get(id);
    if (fate === "accepted" && method !== "chat.abort" && !input) {
      return fail(`${id} was acknowledged, and is not on disk`);
    }
    if (fate === "accepted" && (does === "message" || method === "inputs.edit")) {
      // An edit may share a commit with the text that it replaces.
      const edits = log.requests.filter((other) => other.does === "edit").map((edit) => edit.text);
      const isKept = [text, ...edits].some((version) => input.texts.includes(version));
      if (!isKept) fail(`"${text}" was acknowledged, and ${id} never had that text on disk`);
    }
    if (fate === "accepted" && method === "inputs.withdraw" && input.receipt.state !== "withdrawn") {
      fail(`the withdrawal of ${id} was acknowledged, and it is ${input.receipt.state} on disk`);
    }

    const sends = log.requests.filter((other) => other.id === id && other.method === "chat.send");
    const allRefused = sends.every((send) => !["accepted", "pending", "unknown"].includes(send.fate));
    if (method === "chat.send" && allRefused && input) fail(`${id} was refused (${fate}), and is on disk`);
  },

  commit({ changes, blobs }) {
    for (const { receipt, before, input } of changes) {
      if (before || !input.request?.params.attachments) continue;
      const isKept = blobs.some(({ id }) => id === receipt.attachments?.[0].blob);
      if (!isKept) fail(`${receipt.id} was stored without its attachment`);
    }
  },
});
