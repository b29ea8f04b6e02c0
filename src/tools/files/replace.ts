export interface Replacement {
  oldText: string;
  newText: string;
  replaceAll?: boolean;
}

export interface Replaced {
  text: string;
  count: number;
  /** Of the first replacement. */
  line: number;
}

/** Matches whatever the line ends are, gives new lines those of their neighbours, and changes no other byte. */
export function replace(original: string, { oldText, newText, replaceAll }: Replacement): Replaced {
  const text = toLf(original);
  const wanted = toLf(oldText);
  const fresh = toLf(newText);
  if (wanted === fresh) throw new Error("oldText and newText are the same, so there is nothing to change.");

  const first = text.indexOf(wanted);
  if (first < 0) throw new Error(`oldText is not in the file. ${hint(text, wanted)}`);
  const second = text.indexOf(wanted, first + 1);
  if (second >= 0 && !replaceAll) {
    throw new Error(
      `oldText occurs more than once, first at lines ${lineAt(text, first)} and ${lineAt(text, second)}. ` +
        "Add neighbouring lines to make it unique, or set replaceAll.",
    );
  }

  const cursor = new Cursor(original);
  const between = text.split(wanted);
  const pieces = between.map((kept, index) => {
    if (index === 0) return cursor.take(kept.length);
    cursor.take(wanted.length);
    return fresh.replaceAll("\n", cursor.lineEnd) + cursor.take(kept.length);
  });
  return { text: pieces.join(""), count: between.length - 1, line: lineAt(text, first) };
}

/** Moves through text, counting CRLF as one character. */
class Cursor {
  /** The last one passed, or else the text's first. */
  lineEnd: string;
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
    this.lineEnd = text[text.indexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
  }

  take(length: number): string {
    const start = this.#at;
    for (let taken = 0; taken < length; taken++) {
      const isCrLf = this.#text[this.#at] === "\r" && this.#text[this.#at + 1] === "\n";
      if (isCrLf || this.#text[this.#at] === "\n") this.lineEnd = isCrLf ? "\r\n" : "\n";
      this.#at += isCrLf ? 2 : 1;
    }
    return this.#text.slice(start, this.#at);
  }
}

/** A near match is shown and never applied: a guess could change the wrong place. */
function hint(text: string, wanted: string): string {
  const squeeze = (line: string): string => line.replace(/\s+/g, "");
  const wantedLines = wanted.trim().split("\n");
  const opening = squeeze(wantedLines[0] ?? "");
  const lines = text.split("\n");
  const at = opening ? lines.findIndex((line) => squeeze(line) === opening) : -1;
  if (at < 0) return "Read the file again, and copy the text exactly.";
  const nearby = lines.slice(at, at + Math.min(wantedLines.length, 20));
  return `From line ${at + 1}, the file has:\n${nearby.join("\n")}`;
}

function toLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
