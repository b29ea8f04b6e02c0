/** An engine in this process, on a model in this process. */
import { randomUUID } from "node:crypto";
import type { LanguageModel } from "../../src/index.ts";
import { builtLibrary } from "./coxswain.ts";
import { CHUNK } from "./script.ts";

export interface Embedded {
  /** The function runs one turn, and rejects unless it is answered. */
  newConversation(): Promise<(text: string) => Promise<void>>;
  close(): Promise<void>;
}

export async function openCoxswain(stateDir: string, chunks: number): Promise<Embedded> {
  const agent = await (await builtLibrary()).open({ model: instantModel(chunks), stateDir });
  const expected = CHUNK.repeat(chunks);
  return {
    async newConversation() {
      const session = agent.session(`agent:main:${randomUUID()}`);
      return async (text) => {
        const answer = await (await session.send(text)).answer();
        if (answer !== expected) throw new Error(`A run answered ${JSON.stringify(answer)}.`);
      };
    },
    close: agent.close,
  };
}

function instantModel(chunks: number): LanguageModel {
  const parts = [
    { type: "text-start", id: "text" },
    ...Array(chunks).fill({ type: "text-delta", id: "text", delta: CHUNK }),
    { type: "text-end", id: "text" },
    { type: "finish", finishReason: "stop", usage: { inputTokens: 100, outputTokens: chunks * 4 } },
  ];
  const start = (controller: ReadableStreamDefaultController): void => {
    for (const part of parts) controller.enqueue(part);
    controller.close();
  };
  return {
    specificationVersion: "v2",
    modelId: "instant",
    doStream: async () => ({ stream: new ReadableStream({ start }) }),
  };
}
