import { Writable } from "node:stream";
import { ndJsonStream, type Stream } from "@agentclientprotocol/sdk";

/** ACP on a pair of Node's streams. Input is read only as fast as it is used. */
export function acpStream(input: AsyncIterable<Uint8Array>, output: Writable): Stream {
  const chunks = input[Symbol.asyncIterator]();
  const readable = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
  return ndJsonStream(Writable.toWeb(output), readable);
}
