import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, test, vi } from "vitest";
import {
  EventSourceParserStream,
  ReadableStream,
  TextDecoderStream,
  TransformStream,
} from "./light-streams.ts";

function streamOf<T>(chunks: T[], cancel?: () => void): ReadableStream<T> {
  return new ReadableStream({
    pull: (controller) => (chunks.length > 0 ? controller.enqueue(chunks.shift() as T) : controller.close()),
    cancel,
  });
}

async function all<T>(stream: ReadableStream<T>): Promise<T[]> {
  const chunks: T[] = [];
  for (let read = await stream.read(); !read.done; read = await stream.read()) chunks.push(read.value);
  return chunks;
}

test("the provider packages are tested on the streams that they are built with", async () => {
  const fetch = async () => new Response("data: [DONE]\n\n");
  const model = createOpenAICompatible({ name: "any", baseURL: "http://127.0.0.1", fetch })("m");
  expect((await model.doStream({ prompt: [] })).stream).toBeInstanceOf(ReadableStream);
});

test("events survive being split inside a character", async () => {
  const bytes = [...Buffer.from("data: né ⚓\n\ndata: two\n\n")].map((byte) => Uint8Array.of(byte));
  const events = streamOf(bytes)
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream());
  expect((await all(events)).map(({ data }) => data)).toEqual(["né ⚓", "two"]);
});

test("an event that never ends is refused", async () => {
  const events = streamOf(["data: ", "x".repeat(100)]).pipeThrough(
    new EventSourceParserStream({ maxBufferSize: 50 }),
  );
  await expect(all(events)).rejects.toMatchObject({ type: "max-buffer-size-exceeded" });
});

test("a transform that throws fails the reader and cancels the source", async () => {
  const cancel = vi.fn();
  const failing = new TransformStream({ transform: () => Promise.reject(new Error("broken")) });
  await expect(all(streamOf([1, 2], cancel).pipeThrough(failing))).rejects.toThrow("broken");
  expect(cancel).toHaveBeenCalledOnce();
});

test("one branch goes on when the other is cancelled, and the source ends with the second", async () => {
  const cancel = vi.fn();
  const [first, second] = new ReadableStream({ start: ({ enqueue }) => enqueue(1), cancel }).tee();
  await first?.cancel();
  expect(await second?.read()).toEqual({ done: false, value: 1 });
  expect(cancel).not.toHaveBeenCalled();
  await second?.cancel();
  expect(cancel).toHaveBeenCalledOnce();
});
