import type { LanguageModelV3TextPart } from "@ai-sdk/provider";
import type { ModelRequest } from "../../engine/ports/runtime.ts";
import type { Entry } from "../../protocol/entry.ts";
import type { Attachment } from "../../protocol/receipt.ts";
import type { Model } from "./catalog.ts";
import { frameFile } from "./frames.ts";
import { tokensIn } from "./tokens.ts";

export type UserPart =
  | LanguageModelV3TextPart
  | { type: "file"; mediaType: string; filename: string; data: string | { type: "data"; data: string } };

/** An attachment as the model gets it, or a note in its place. */
export async function attachmentPart(
  attachment: Attachment,
  model: Model,
  readBlob: ModelRequest["readBlob"],
): Promise<UserPart> {
  const { name, kind, mimeType, blob } = attachment;
  const obstacle = obstacleTo(attachment, model);
  const bytes = obstacle ? undefined : await readBlob(blob);
  if (!bytes) {
    const why = obstacle ?? "it is no longer stored";
    return { type: "text", text: `[${JSON.stringify(name)} was attached, but you cannot see it: ${why}.]` };
  }
  if (kind === "text") return { type: "text", text: frameFile(name, new TextDecoder().decode(bytes)) };
  const base64 = Buffer.from(bytes).toString("base64");
  const data = model.specification === "v4" ? { type: "data" as const, data: base64 } : base64;
  return { type: "file", mediaType: mimeType, filename: name, data };
}

/** Only a finished reply carries notices, so these are about the inputs since the last one. */
export function attachmentNotices(context: readonly Entry[], model: Model): string[] {
  const answered = context.findLastIndex((entry) => entry.type === "reply" && !entry.cut);
  return context
    .slice(answered + 1)
    .flatMap((entry) => (entry.type === "input" ? (entry.attachments ?? []) : []))
    .flatMap((attachment) => {
      const obstacle = obstacleTo(attachment, model);
      return obstacle ? [`The model was not shown ${attachment.name}: ${obstacle}.`] : [];
    });
}

/** A provider that refuses an attachment refuses every later request too, so it is never sent one. */
function obstacleTo({ kind, mimeType, bytes }: Attachment, model: Model): string | undefined {
  const { name, dialect, size } = model;
  if (kind === "text") return tokensIn(bytes) > size.compactAt ? `it is too long for ${name}` : undefined;
  if (!model.takesImages) return `${name} does not take images`;
  if (!dialect.imageTypes.includes(mimeType)) return `${name} takes only ${dialect.imageTypes.join(", ")}`;
  if (bytes > dialect.maxImageBytes)
    return `${name} takes images up to ${dialect.maxImageBytes / 2 ** 20} MiB`;
  return undefined;
}
