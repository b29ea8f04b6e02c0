/** A scripted stand-in for a model, so that the examples need no key. Use `anthropic("…")` or any other in its place. */
import { setTimeout as delay } from "node:timers/promises";
import type { LanguageModel } from "coxswain";

type Reply = string | { call: string; input: object };

/** `script` is given the latest message as JSON, and says what to reply. Text streams a word at a time. */
export function offlineModel(script: (latest: string) => Reply): LanguageModel {
  return {
    specificationVersion: "v2",
    modelId: "offline",
    async doStream({ prompt, abortSignal }) {
      const parts = partsOf(script(JSON.stringify(prompt.at(-1))), abortSignal);
      const stream = new ReadableStream({
        async pull(controller) {
          const { done, value } = await parts.next();
          if (done) controller.close();
          else controller.enqueue(value);
        },
      });
      return { stream };
    },
  };
}

async function* partsOf(reply: Reply, signal?: AbortSignal): AsyncGenerator<object> {
  if (typeof reply === "string") {
    yield { type: "text-start", id: "text" };
    for (const delta of reply.split(/(?<= )/)) {
      yield { type: "text-delta", id: "text", delta };
      await delay(40, undefined, { signal });
    }
    yield { type: "text-end", id: "text" };
  } else {
    const input = JSON.stringify(reply.input);
    yield { type: "tool-call", toolCallId: crypto.randomUUID(), toolName: reply.call, input };
  }
  yield { type: "finish", finishReason: typeof reply === "string" ? "stop" : "tool-calls", usage: {} };
}
