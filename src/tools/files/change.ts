import { isUtf8 } from "node:buffer";
import { REDACTED } from "../secrets.ts";
import { unifiedDiff } from "./diff.ts";
import { isBinary, MAX_FILE_BYTES, readWhole, replaceFile, statIfPresent } from "./disk.ts";
import { type Replacement, replace } from "./replace.ts";
import type { Answer, FileWork } from "./work.ts";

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
      diff:
        before === undefined
          ? undefined
          : unifiedDiff(place.shown, existed ? before : undefined, content, work),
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
      diff: unifiedDiff(place.shown, before, text, work),
    };
  });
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
