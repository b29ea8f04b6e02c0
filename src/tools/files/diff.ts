import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { firstBytes } from "../output/clip.ts";
import type { Secrets } from "../secrets.ts";

/** A diff holds up the event loop, and is only for people. Past these there is none. */
const MAX_DIFF_CHARACTERS = 2_000_000;
const MAX_DIFF_MS = 100;

/** `before` is undefined for a new file. */
export function unifiedDiff(
  path: string,
  before: string | undefined,
  after: string,
  { secrets, maxBytes }: { secrets: Secrets; maxBytes: number },
): string | undefined {
  if (before === after || (before?.length ?? 0) + after.length > MAX_DIFF_CHARACTERS) return undefined;
  const patch = createTwoFilesPatch(
    before === undefined ? "/dev/null" : `a/${path}`,
    `b/${path}`,
    secrets.redact(before ?? ""),
    secrets.redact(after),
    undefined,
    undefined,
    { context: 3, timeout: MAX_DIFF_MS, headerOptions: FILE_HEADERS_ONLY },
  );
  if (!patch || Buffer.byteLength(patch) <= maxBytes) return patch;
  return `${firstBytes(patch, maxBytes)}\n[The rest of the diff is left out.]\n`;
}
