/** The lines of an answer, which stop before they pass a size. */
export class Page {
  readonly lines: string[] = [];
  #room: number;

  constructor(maxBytes: number) {
    this.#room = maxBytes;
  }

  /** False if the line does not fit. The first always does, so that paging moves on. */
  add(line: string): boolean {
    this.#room -= Buffer.byteLength(line) + 1;
    if (this.#room < 0 && this.lines.length > 0) return false;
    this.lines.push(line);
    return true;
  }

  text(...notes: string[]): string {
    return [...this.lines, ...notes.map((note) => `[${note}]`)].join("\n");
  }
}
