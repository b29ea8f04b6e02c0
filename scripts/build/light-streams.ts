/** Gives the AI SDK's packages, and no others, our light streams. The build and the tests both apply it. */
import { fileURLToPath } from "node:url";

export const AI_SDK_FILE = /node_modules.@ai-sdk.*\.mjs$/;

const OURS = JSON.stringify(
  fileURLToPath(new URL("../../src/runtime/builtin/light-streams.ts", import.meta.url)),
);

export function withLightStreams(source: string): string {
  const imports = `import { ReadableStream, TextDecoderStream, TransformStream } from ${OURS};`;
  return imports + source.replaceAll('"eventsource-parser/stream"', OURS);
}
