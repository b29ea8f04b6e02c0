/** A stand-in for a model, for trying Coxswain with no key. It says what it is at its start and its end. */
import { setTimeout as pause } from "node:timers/promises";
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
} from "@ai-sdk/provider";
import { nextTurn, type Turn } from "./script.ts";

export { DEMO_COMMANDS } from "./project.ts";

/** The name to register it under. */
export const DEMO_MODEL = "demo/scripted";

/** A first message that fits what the script does. Any other starts it just as well. */
export const DEMO_TASK = "Build a report of the regatta's results.";

export interface DemoOptions {
  /** Multiplies every pause. 1 is reading speed, about a minute in all, and 0 does not wait. */
  pace?: number;
}

const WORD_MS = 180;
const CHECK_LINE_MS = 1500;

const NO_USAGE = {
  inputTokens: { total: undefined, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
  outputTokens: { total: undefined, text: undefined, reasoning: undefined },
};

export function createDemoModel({ pace = 1 }: DemoOptions = {}): Omit<LanguageModelV3, "doGenerate"> {
  return {
    specificationVersion: "v3",
    provider: "demo",
    modelId: "scripted",
    supportedUrls: {},
    async doStream({ prompt, tools, abortSignal }: LanguageModelV3CallOptions) {
      // Only a request for a summary comes without tools.
      const turn = tools
        ? nextTurn(prompt, CHECK_LINE_MS * pace)
        : { say: "The scripted demo starts again from here." };
      const parts = speak(turn, WORD_MS * pace, abortSignal);
      const stream = new ReadableStream<LanguageModelV3StreamPart>({
        async pull(controller) {
          const next = await parts.next();
          if (next.done) controller.close();
          else controller.enqueue(next.value);
        },
      });
      return { stream };
    },
  };
}

async function* speak(
  { say, call }: Turn,
  wordMs: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<LanguageModelV3StreamPart> {
  yield { type: "text-start", id: "text" };
  for (const word of say.split(/(?<= )/)) {
    yield { type: "text-delta", id: "text", delta: word };
    if (wordMs > 0) await pause(wordMs, undefined, { signal });
  }
  yield { type: "text-end", id: "text" };
  if (call)
    yield { type: "tool-call", toolCallId: call.id, toolName: call.tool, input: JSON.stringify(call.args) };
  yield {
    type: "finish",
    finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
    usage: NO_USAGE,
  };
}
