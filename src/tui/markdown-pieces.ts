/** Cuts Markdown into pieces that can be laid out apart, so that no frame parses a whole long reply. */

export const PIECE_LENGTH = 3000;

/** Where a piece starts, and what it repeats to stand alone: an open code fence or a table's heading. */
export interface Cut {
  at: number;
  fence?: string;
  tableHeading?: string;
  /** The cut is between paragraphs. */
  gap?: boolean;
}

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;

/**
 * The end of the piece that starts at `from`, or undefined if the rest fits in one. It reads only
 * that piece's text, so a reply is cut in the same places however it was streamed.
 */
export function nextCut(text: string, from: Cut): Cut | undefined {
  if (text.length - from.at <= PIECE_LENGTH) return undefined;
  const window = text.slice(from.at, from.at + PIECE_LENGTH);
  let { at, fence, tableHeading } = from;
  let atParagraph: Cut | undefined;
  let atLine: Cut | undefined;
  let previous: string | undefined;

  for (const line of window.split("\n").slice(0, -1)) {
    if (!fence && previous?.trim() === "" && /^\S/.test(line)) atParagraph = { at, gap: true };
    fence = fenceAfter(line, fence);
    if (fence || line.trim() === "") tableHeading = undefined;
    else if (previous && TABLE_RULE.test(line)) tableHeading = `${previous}\n${line}`;
    at += line.length + 1;
    atLine = { at, fence, tableHeading, gap: !fence && line.trim() === "" };
    previous = line;
  }
  return atParagraph ?? atLine ?? { at: from.at + wordBreak(window), fence };
}

/** The line that opened the code block which is open after `line`. */
function fenceAfter(line: string, open: string | undefined): string | undefined {
  const [, marker, info] = FENCE.exec(line.trimEnd()) ?? [];
  if (!marker) return open;
  if (!open) return line;
  return !info && marker.startsWith(FENCE.exec(open.trimEnd())?.[1] ?? "") ? undefined : open;
}

function wordBreak(window: string): number {
  return window.lastIndexOf(" ") + 1 || window.replace(/[\ud800-\udbff]$/, "").length;
}
