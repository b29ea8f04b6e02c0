/** An approval's message, which has buttons for as long as the question is open. */
import type { Connection } from "../protocol/api.ts";
import type { Update } from "../protocol/events.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import type { Approval } from "../protocol/status.ts";
import type { Board, Sheet } from "./board.ts";
import type { Lanes, Request } from "./lanes.ts";
import { plain, type Span } from "./spans.ts";

export class Approvals {
  readonly #parts: { reader: Connection; lanes: Lanes; board: Board };
  /** By session, then by approval. */
  readonly #open = new Map<string, Map<string, () => void>>();

  constructor(parts: { reader: Connection; lanes: Lanes; board: Board }) {
    this.#parts = parts;
  }

  async ask(sessionKey: string, approval: Approval, sheet: Sheet, request: Request): Promise<void> {
    const { board, lanes } = this.#parts;
    const { id } = approval;
    // After an outage it may be long over.
    if (!(await this.#isOpen(sessionKey, id))) return;

    await board.show(sheet, [...describe(approval, "Approval needed"), ...howToAnswer(id)], request, [
      { label: "Approve", command: `/approve ${id}` },
      { label: "Always", command: `/approve ${id} always` },
      { label: "Deny", command: `/deny ${id}` },
    ]);

    const open = this.#open.get(sessionKey) ?? new Map<string, () => void>();
    this.#open.set(sessionKey, open);
    open.set(id, () => {
      void lanes.add(sheet.place.chat, (next) =>
        board.show(sheet, describe(approval, "No longer waiting"), next),
      );
    });
    // It may have been answered while the message was on its way.
    if (!(await this.#isOpen(sessionKey, id))) this.#close(sessionKey, id);
  }

  observe({ sessionKey, status }: Update): void {
    for (const id of this.#open.get(sessionKey)?.keys() ?? []) {
      if (!status.approvals.some((approval) => approval.id === id)) this.#close(sessionKey, id);
    }
  }

  #close(sessionKey: string, id: string): void {
    const open = this.#open.get(sessionKey);
    open?.get(id)?.();
    open?.delete(id);
    if (open?.size === 0) this.#open.delete(sessionKey);
  }

  async #isOpen(sessionKey: string, id: string): Promise<boolean> {
    try {
      const { status } = await this.#parts.reader.call("sessions.status", { sessionKey });
      return status.approvals.some((approval) => approval.id === id);
    } catch (error) {
      if (error instanceof CoxswainError && error.code === "not-found") return false;
      throw error;
    }
  }
}

function describe({ tool, title }: Approval, heading: string): Span[] {
  // Characters that hide or reorder text are spelt out, so that the owner reads what would run.
  const text = title.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Cs}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
  return [...plain(heading, { bold: true }), ...plain(`: ${tool}\n`), { kind: "block", text }];
}

function howToAnswer(id: string): Span[] {
  return plain(`\nPress a button, or send /approve ${id} or /deny ${id}.`);
}
