import type { Aside } from "../../protocol/events.ts";
import type { Receipt } from "../../protocol/receipt.ts";
import type { LocalRow } from "./rows.ts";
import type { Transcript } from "./transcript.ts";

const ASKING = "Asking…";

/**
 * Commands' replies and `/btw` answers. Each is held at the very end while a reply streams or its own
 * answer is awaited, where the person is looking. Then it takes its place in the transcript.
 */
export class Remarks {
  readonly #transcript: Transcript;
  readonly #held = new Map<string, LocalRow>();

  constructor(transcript: Transcript) {
    this.#transcript = transcript;
  }

  get held(): LocalRow[] {
    return [...this.#held.values()];
  }

  /** A command from a chat is answered there. `/btw` has no reply, and holds a place for its aside. */
  addCommand({ id, route, command: name, text: command, reply, acceptedAt: at }: Receipt): void {
    const key = `command:${id}`;
    const text = reply || (name === "btw" ? ASKING : "");
    const isShown = this.#held.has(key) || this.#transcript.get(key) !== undefined;
    if (text && !route && !isShown) this.#held.set(key, { type: "command", key, at, command, text });
  }

  addAside({ id, question, text, isError }: Aside, at: number): void {
    const row: LocalRow = { type: "aside", key: `command:${id}`, at, question, text, isError };
    if (this.#transcript.get(row.key)) this.#transcript.put(row);
    else this.#held.set(row.key, row);
  }

  /** An answer can be lost with a connection, so `all` lets go of questions too. */
  release({ all = false } = {}): void {
    for (const row of this.#held.values()) {
      if (!all && row.type === "command" && row.text === ASKING) continue;
      this.#transcript.put(row);
      this.#held.delete(row.key);
    }
  }
}
