import { isUtf8 } from "node:buffer";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { firstBytes } from "../output/clip.ts";
import { REDACTED } from "../secrets.ts";
import { isBinary, MAX_FILE_BYTES, readWhole, replaceFile, statIfPresent } from "./disk.ts";
import { type Replacement, replace } from "./replace.ts";
import type { Answer, FileWork } from "./work.ts";

/** A diff holds up the event loop, and is only for people. Past these there is none. */
const MAX_DIFF_CHARACTERS = 2_000_000;
const MAX_DIFF_MS = 100;

export function write(content: string, work: FileWork): Promise<Answer> {
  const { place, secrets, signal } = work;
  return inTurn(place.real, async () => {
    const existed = (await statIfPresent(place)) !== undefined;
    const bytes = existed ? await readWhole(place) : Buffer.alloc(0);
    const before = bytes && !isBinary(bytes) ? bytes.toString() : undefined;
    if (before && content.includes(REDACTED) && secrets.occurIn(before)) {
      throw new Error(
        `This would replace a secret in ${place.shown} with "${REDACTED}". Use edit on the other parts.`,
      );
    }

    await replaceFile(place, content, signal);
    return {
      text: `${existed ? "Replaced" : "Created"} ${place.shown} (${Buffer.byteLength(content)} bytes).`,
      diff: before === undefined ? undefined : diffOf(existed ? before : undefined, content, work),
    };
  });
}

export function edit(replacement: Replacement, work: FileWork): Promise<Answer> {
  const { place, signal } = work;
  return inTurn(place.real, async () => {
    const bytes = await readWhole(place);
    if (!bytes)
      throw new Error(
        `${place.shown} is over ${MAX_FILE_BYTES / 1024 / 1024} MiB. Use a command to change it.`,
      );
    if (isBinary(bytes) || !isUtf8(bytes)) {
      throw new Error(
        `${place.shown} is not UTF-8 text, and an edit would damage it. Use a command to change it.`,
      );
    }

    // Unlike TextDecoder, this keeps a byte-order mark.
    const before = bytes.toString();
    const { text, count, line } = replace(before, replacement);
    await replaceFile(place, text, signal);
    return {
      text: `Edited ${place.shown} ${count === 1 ? "at" : `in ${count} places, from`} line ${line}.`,
      diff: diffOf(before, text, work),
    };
  });
}

function diffOf(
  before: string | undefined,
  after: string,
  { place, secrets, maxBytes }: FileWork,
): string | undefined {
  if (before === after || (before?.length ?? 0) + after.length > MAX_DIFF_CHARACTERS) return undefined;
  const patch = createTwoFilesPatch(
    before === undefined ? "/dev/null" : `a/${place.shown}`,
    `b/${place.shown}`,
    secrets.redact(before ?? ""),
    secrets.redact(after),
    undefined,
    undefined,
    { context: 3, timeout: MAX_DIFF_MS, headerOptions: FILE_HEADERS_ONLY },
  );
  if (!patch || Buffer.byteLength(patch) <= maxBytes) return patch;
  return `${firstBytes(patch, maxBytes)}\n[The rest of the diff is left out.]\n`;
}

const lastChanges = new Map<string, Promise<unknown>>();

/** Sessions share a workspace. Changing a file one at a time keeps an edit from undoing another. */
async function inTurn<T>(path: string, change: () => Promise<T>): Promise<T> {
  const mine = Promise.resolve(lastChanges.get(path)).then(change, change);
  lastChanges.set(path, mine);
  try {
    return await mine;
  } finally {
    if (lastChanges.get(path) === mine) lastChanges.delete(path);
  }
}
