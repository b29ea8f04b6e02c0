import type { JSX } from "preact";

const TAIL_LINES = 12;
const MOST_DIFF_LINES = 2000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches a terminal's colour codes.
const COLOUR_CODES = /\x1b\[[\d;]*m/g;

/** A tool's text. While it is live, only the last lines. */
export function Output({ text, live }: { text: string; live?: boolean }): JSX.Element | null {
  const plain = text.replace(COLOUR_CODES, "").trimEnd();
  if (plain === "") return null;
  if (!live) return <pre class="output">{plain}</pre>;
  return <pre class="output output-live">{plain.split("\n").slice(-TAIL_LINES).join("\n").slice(-2000)}</pre>;
}

/** Without the file headers, which repeat the call's title. */
function hunkLines(diff: string): string[] {
  const lines = diff.trimEnd().split("\n");
  return lines.slice(
    Math.max(
      0,
      lines.findIndex((line) => line.startsWith("@@")),
    ),
  );
}

export function Diff({ diff }: { diff: string }): JSX.Element {
  const lines = hunkLines(diff);
  const more = lines.length - MOST_DIFF_LINES;
  return (
    <pre class="output diff">
      {lines.slice(0, MOST_DIFF_LINES).map((line) => {
        if (line.startsWith("+")) return <ins>{`${line}\n`}</ins>;
        if (line.startsWith("-")) return <del>{`${line}\n`}</del>;
        return <span class={line.startsWith("@@") ? "hunk" : undefined}>{`${line}\n`}</span>;
      })}
      {more > 0 && <span class="hunk">{more} more lines are not shown</span>}
    </pre>
  );
}

export function DiffCounts({ diff }: { diff: string }): JSX.Element {
  const lines = hunkLines(diff);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <span class="diff-counts">
      <span class="added">+{count("+")}</span> <span class="removed">−{count("-")}</span>
    </span>
  );
}
