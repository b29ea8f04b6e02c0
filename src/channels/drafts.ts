/** Shows a reply while it is written, by editing it. The reply's post has the last word. */
import type { Delta, Update } from "../protocol/events.ts";
import type { Board, Sheet } from "./board.ts";
import type { Place } from "./channel.ts";
import type { Lanes, Running } from "./lanes.ts";
import { type Outbox, replyKey } from "./outbox.ts";
import { fromMarkdown, plain } from "./spans.ts";
import { Pace, sleep } from "./timing.ts";

/** A reply that is done sooner is posted whole, and a notification then shows more than its first word. */
const FIRST_DRAFT_MS = 400;

interface Draft {
  attempt: number;
  sheet: Sheet;
  text: string;
  shownLength: number;
  streaming: boolean;
}

interface Run {
  id: string;
  place: Place;
  draft?: Draft;
}

export class Drafts {
  readonly #running: Running;
  readonly #parts: { lanes: Lanes; board: Board; outbox: Outbox };
  readonly #pace: Pace;
  /** The active runs that answer on this channel, by session. */
  readonly #runs = new Map<string, Run>();

  constructor(running: Running, parts: { lanes: Lanes; board: Board; outbox: Outbox }) {
    this.#running = running;
    this.#parts = parts;
    this.#pace = new Pace(running.channel.gaps.draftMs, running.signal);
  }

  observe({ sessionKey, entries, status }: Update): void {
    const run = this.#runs.get(sessionKey);
    const isOver = run?.id !== status.run?.id;
    const isReplaced = entries.some(
      (entry) => entry.type === "reply" && entry.attempt === run?.draft?.attempt,
    );
    if (run && (isOver || isReplaced)) this.#end(run);
    if (!isOver) return;

    this.#runs.delete(sessionKey);
    const { runId, route } = entries.findLast((entry) => entry.runId === status.run?.id) ?? {};
    if (runId !== undefined && route?.channel === this.#running.channel.name) {
      this.#runs.set(sessionKey, { id: runId, place: route });
    }
  }

  write({ sessionKey, runId, attempt, stream, offset, text }: Delta): void {
    const run = this.#runs.get(sessionKey);
    if (stream !== "text" || run?.id !== runId) return;
    if (run.draft?.attempt !== attempt) {
      this.#end(run);
      const sheet = this.#parts.board.sheet(replyKey(sessionKey, runId, attempt), run.place);
      run.draft = { attempt, sheet, text: "", shownLength: 0, streaming: false };
    }

    const { draft } = run;
    // After a gap the draft stands still, and the post supplies the rest.
    if (offset > draft.text.length) return;
    draft.text += text.slice(draft.text.length - offset);
    // It rejects only when the channel stops.
    if (!draft.streaming) this.#stream(run, draft).catch(() => {});
  }

  /** Takes the sheet down, unless a post turns out to have claimed it. */
  async retire(sheet: Sheet): Promise<void> {
    const { outbox, lanes, board } = this.#parts;
    await outbox.scan();
    await lanes.add(sheet.place.chat, (request) => board.discard(sheet, request));
  }

  #end(run: Run): void {
    if (run.draft) void this.retire(run.draft.sheet);
    run.draft = undefined;
  }

  async #stream(run: Run, draft: Draft): Promise<void> {
    const { outbox, lanes, board } = this.#parts;
    const { sheet } = draft;
    const isBehind = (): boolean =>
      run.draft === draft && !sheet.final && draft.shownLength < draft.text.length;

    draft.streaming = true;
    if (sheet.messages.length === 0) {
      await sleep(FIRST_DRAFT_MS, this.#running.signal);
      // What was posted before this reply began goes first.
      await outbox.scan();
    }
    while (isBehind()) {
      await this.#pace.turn();
      await lanes.add(sheet.place.chat, async (request) => {
        if (!isBehind()) return;
        draft.shownLength = draft.text.length;
        if (draft.text.trim() !== "")
          await board.show(sheet, [...fromMarkdown(draft.text), ...plain(" …")], request);
      });
    }
    draft.streaming = false;
  }
}
