/** Inputs as ACP content. */
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { HarnessInput, HarnessRequest } from "../../engine/ports/harness.ts";
import type { Attachment } from "../../protocol/receipt.ts";
import { frameFile, frameInput } from "../builtin/frames.ts";

const RESUMED =
  "[A restart cut off your work on what follows. Check what is already done, and go on from there.]";

export async function contentOf(request: HarnessRequest, takesImages: boolean): Promise<ContentBlock[]> {
  const blocks = request.resumed ? [text(RESUMED)] : [];
  for (const input of request.inputs) {
    const framed = frame(input);
    if (framed !== "") blocks.push(text(framed));
    for (const attachment of input.attachments ?? []) {
      blocks.push(attached(attachment, await request.readBlob(attachment.blob), takesImages));
    }
  }
  return blocks;
}

/** A harness has its own words for a message that arrives mid-run. */
function frame(input: HarnessInput): string {
  return frameInput({ ...input, type: "input", inputId: "", step: 1, midRun: false });
}

function attached(file: Attachment, bytes: Uint8Array | undefined, takesImages: boolean): ContentBlock {
  const { name, kind, mimeType } = file;
  if (bytes && kind === "text") return text(frameFile(name, new TextDecoder().decode(bytes)));
  if (bytes && takesImages) return { type: "image", mimeType, data: Buffer.from(bytes).toString("base64") };
  return text(`[${JSON.stringify(name)} was attached, but cannot be shown to you.]`);
}

function text(words: string): ContentBlock {
  return { type: "text", text: words };
}
