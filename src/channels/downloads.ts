/** Fetches a message's files, within the limit on attachments. */
import type { Upload } from "../protocol/params.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import type { RemoteFile } from "./channel.ts";
import { REQUEST_TIMEOUT_MS, within } from "./timing.ts";

export async function download(
  files: RemoteFile[],
  mostBytes: number,
  signal: AbortSignal,
): Promise<Upload[]> {
  const unreadable = files.find((file) => /^(audio|video)\//.test(file.mimeType ?? ""));
  if (unreadable) {
    throw new CoxswainError(
      "invalid",
      `${unreadable.name} is neither an image nor text. Send it as one of those.`,
    );
  }
  const checkSize = (bytes: number): void => {
    if (bytes <= mostBytes) return;
    const limit = `${mostBytes} bytes (limits.maxAttachmentBytes)`;
    throw new CoxswainError("limit", `The files are larger than ${limit}. Send smaller ones.`);
  };
  checkSize(files.reduce((sum, file) => sum + (file.bytes ?? 0), 0));

  let received = 0;
  const fetchOne = async (file: RemoteFile, deadline: AbortSignal): Promise<Upload> => {
    const response = await file.open(deadline);
    if (!response.ok) throw new Error(`${file.name} could not be fetched (HTTP ${response.status})`);
    const chunks: Uint8Array[] = [];
    const write = (chunk: Uint8Array): void => {
      received += chunk.length;
      checkSize(received);
      chunks.push(chunk);
    };
    await response.body?.pipeTo(new WritableStream({ write }));
    return {
      fileName: file.name,
      mimeType: file.mimeType,
      content: Buffer.concat(chunks).toString("base64"),
    };
  };
  return Promise.all(
    files.map((file) => within(REQUEST_TIMEOUT_MS, signal, (until) => fetchOne(file, until))),
  );
}
