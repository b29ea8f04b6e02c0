import type { FileHandle } from "node:fs/promises";
import { firstBytes } from "../output/clip.ts";
import { isBinary, openRegular } from "./disk.ts";
import { Page } from "./page.ts";
import type { Answer, FileWork } from "./work.ts";

const DEFAULT_LINES = 2000;
const MAX_LINE_BYTES = 2000;

interface Range {
  offset?: number;
  limit?: number;
  column?: number;
}

export async function read(range: Range, work: FileWork): Promise<Answer> {
  const { file, size } = await openRegular(work.place);
  try {
    const { buffer, bytesRead } = await file.read({ position: 0 });
    if (isBinary(buffer.subarray(0, bytesRead))) {
      throw new Error(`${work.place.shown} is not UTF-8 text (${size} bytes). Use a command to inspect it.`);
    }
    return { text: await readPage(textOf(file, work), range, work) };
  } finally {
    await file.close();
  }
}

async function readPage(text: AsyncIterable<string>, range: Range, work: FileWork): Promise<string> {
  const { limit = DEFAULT_LINES, column = 1 } = range;
  const first = range.offset || 1;
  const width = limit === 1 ? work.maxBytes : Math.min(MAX_LINE_BYTES, work.maxBytes);
  const page = new Page(work.maxBytes);

  let number = 0;
  // Two more than the width show whether the line goes on, even past a carriage return.
  for await (const lines of linesOf(text, column - 1, width + 2)) {
    for (const line of lines) {
      if (++number < first) continue;
      const shown = Buffer.byteLength(line) > width ? firstBytes(line, width) : line;
      const rest =
        shown === line
          ? ""
          : ` [The line goes on: offset ${number}, limit 1, column ${column + shown.length}]`;
      if (number >= first + limit || !page.add(`${number}\t${shown}${rest}`)) {
        return page.text(`There is more. Continue with offset ${number}.`);
      }
    }
  }

  if (number === 0) return page.text("The file is empty.");
  if (number < first) throw new Error(`${work.place.shown} ends at line ${number}, before offset ${first}.`);
  return page.text();
}

/** Redacted before it is cut into lines and pages, so that no cut shows part of a secret. */
async function* textOf(file: FileHandle, { secrets, signal }: FileWork): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  const redacting = secrets.stream();
  for await (const bytes of file.createReadStream({ start: 0, autoClose: false })) {
    signal.throwIfAborted();
    yield redacting.write(decoder.decode(bytes, { stream: true }));
  }
  yield redacting.write(decoder.decode()) + redacting.end();
}

/** Keeps `width` characters of each line, after the first `skip`, so that one huge line takes no memory. */
async function* linesOf(text: AsyncIterable<string>, skip: number, width: number): AsyncGenerator<string[]> {
  let kept = "";
  let length = 0;
  for await (const chunk of text) {
    const lines = [];
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        lines.push(kept.endsWith("\r") ? kept.slice(0, -1) : kept);
        kept = "";
        length = 0;
      }
      kept += piece.slice(Math.max(0, skip - length), Math.max(0, skip + width - length));
      length += piece.length;
    }
    yield lines;
  }
  if (length > 0) yield [kept];
}
