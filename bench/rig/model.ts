import { fork } from "node:child_process";
import { once } from "node:events";
import type { ModelNews } from "./model-process.ts";

export interface Mark {
  id: string;
  /** When the model met it, on the clock of `now()`. */
  seen: Promise<number>;
}

export interface Model {
  baseUrl: string;
  /** A new mark, for a script. */
  mark(): Mark;
  /** An entry for `models.providers`, in the config of Coxswain or OpenClaw. */
  provider: object;
  close(): void;
}

export const CONTEXT_WINDOW = 1_000_000;

export async function startModel(): Promise<Model> {
  const child = fork(new URL("model-process.ts", import.meta.url));
  const [{ baseUrl }] = await once(child, "message");
  const waiting = new Map<string, (at: number) => void>();
  child.on("message", (news: ModelNews) => {
    if ("rejected" in news) throw new Error(`The model refused a request: ${news.rejected}`);
    if (!("mark" in news)) return;
    waiting.get(news.mark)?.(news.at);
    waiting.delete(news.mark);
  });

  let marks = 0;
  const model = { id: "scripted", name: "Scripted", input: ["text", "image"], maxTokens: 8192 };
  return {
    baseUrl,
    mark() {
      const id = `m${marks++}`;
      return { id, seen: new Promise((resolve) => waiting.set(id, resolve)) };
    },
    provider: {
      baseUrl,
      apiKey: "dummy-bench-key",
      api: "openai-completions",
      models: [{ ...model, contextWindow: CONTEXT_WINDOW }],
    },
    close: () => child.disconnect(),
  };
}
