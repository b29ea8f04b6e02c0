import type { Connection, Results } from "../protocol/api.ts";
import { type Entry, repliesOf } from "../protocol/entry.ts";
import type { Aside, Delta, SessionEvent, Update } from "../protocol/events.ts";
import { describeReceipt, isOpen, type Receipt } from "../protocol/receipt.ts";
import { eventsOf, type WaitOptions } from "./events.ts";
import { ReplyStream } from "./reply-stream.ts";

/** An input ended without an answer. Its receipt says why. */
export class UnansweredError extends Error {
  override readonly name = "UnansweredError";
  readonly receipt: Receipt;

  constructor(receipt: Receipt, message = receipt.detail ?? `No answer: ${describeReceipt(receipt)}.`) {
    super(message);
    this.receipt = receipt;
  }
}

/** The input's present receipt, and the new entries of its run since it was delivered. */
interface Progress {
  type: "progress";
  receipt: Receipt;
  entries: Entry[];
}

/** An input that has been stored. Nothing more is fetched until one of its methods is called. */
export class SentInput {
  readonly id: string;
  readonly sessionKey: string;
  /** The receipt as it was when the input was stored. */
  readonly receipt: Receipt;
  /** This id had been sent before, so nothing new was stored. */
  readonly duplicate: boolean;
  readonly #connection: Connection;
  readonly #since: number | undefined;
  readonly #aside: Promise<Aside> | undefined;

  constructor(
    connection: Connection,
    sessionKey: string,
    sent: Results["chat.send"],
    aside?: Promise<Aside>,
  ) {
    this.id = sent.receipt.id;
    this.sessionKey = sessionKey;
    this.receipt = sent.receipt;
    this.duplicate = sent.duplicate;
    this.#connection = connection;
    // A resend may have been answered at any time before, so it starts from a snapshot.
    this.#since = sent.duplicate ? undefined : sent.since;
    this.#aside = aside;
  }

  /** The receipt once the input is in a model request. If it never gets there, its final receipt. */
  delivered(options?: WaitOptions): Promise<Receipt> {
    return this.#until((receipt) => receipt.state === "delivered" || !isOpen(receipt), options);
  }

  /** The final receipt, whatever the outcome. */
  closed(options?: WaitOptions): Promise<Receipt> {
    return this.#until((receipt) => !isOpen(receipt), options);
  }

  /**
   * The replies of the input's run from its delivery on, or a command's reply.
   * Rejects with an `UnansweredError` if the input was cancelled, or its run stopped or failed.
   */
  async answer(options?: WaitOptions): Promise<string> {
    if (this.receipt.kind === "command") return this.#commandReply();
    const entries: Entry[] = [];
    for await (const event of this.#follow(options, isUpdate)) {
      if (event.type === "delta") continue;
      for (const entry of event.entries) if (entry.type === "reply") entries.push(entry);
      requireAnswerable(event.receipt);
    }
    return repliesOf(entries);
  }

  /** `answer()` as it is written. Text from a request that then failed and was retried is in it too. */
  async *stream(options?: WaitOptions): AsyncGenerator<string, void> {
    if (this.receipt.kind === "command") {
      yield await this.#commandReply();
      return;
    }
    const replies = new ReplyStream();
    for await (const event of this.#follow(options)) {
      const text =
        event.type === "delta"
          ? replies.delta(event)
          : event.entries.map((entry) => (entry.type === "reply" ? replies.reply(entry) : "")).join("");
      if (text !== "") yield text;
      if (event.type === "progress") requireAnswerable(event.receipt);
    }
  }

  async #commandReply(): Promise<string> {
    const aside = await this.#aside;
    if (aside?.isError) throw new UnansweredError(this.receipt, aside.text);
    return aside?.text ?? this.receipt.reply ?? "";
  }

  async #until(reached: (receipt: Receipt) => boolean, options?: WaitOptions): Promise<Receipt> {
    let receipt = this.receipt;
    if (reached(receipt)) return receipt;
    for await (const event of this.#follow(options, isUpdate)) {
      if (event.type === "progress") receipt = event.receipt;
      if (reached(receipt)) break;
    }
    return receipt;
  }

  /** Ends after the progress that carries the final receipt. */
  async *#follow(
    options?: WaitOptions,
    isWanted?: (event: SessionEvent) => boolean,
  ): AsyncGenerator<Progress | Delta, void> {
    let receipt = this.receipt;
    let runId: string | undefined;
    let lastSeq = 0;
    const events = eventsOf(this.#connection, this.sessionKey, { ...options, since: this.#since }, isWanted);
    for await (const event of events) {
      if (event.type === "delta" && event.stream === "text" && event.runId === runId) yield event;
      if (event.type !== "update") continue;

      const update = event.snapshot ? await this.#widen(event) : event;
      receipt = update.receipts.findLast(({ id }) => id === this.id) ?? receipt;
      const entries: Entry[] = [];
      for (const entry of update.entries) {
        if (entry.seq <= lastSeq) continue;
        lastSeq = entry.seq;
        if (this.#isOwn(entry)) runId = entry.runId;
        else if (runId !== undefined && entry.runId === runId) entries.push(entry);
      }
      yield { type: "progress", receipt, entries };
      if (!isOpen(receipt)) return;
    }
  }

  /** A snapshot has only the latest entries. This reaches back to the input's own. */
  async #widen(snapshot: Update): Promise<Pick<Update, "entries" | "receipts">> {
    const { sessionKey, id } = this;
    const receipt =
      snapshot.receipts.find((candidate) => candidate.id === id) ??
      (await this.#connection.call("inputs.get", { sessionKey, id }));
    const pages = [snapshot.entries];
    let page = snapshot.entries;
    while (receipt.deliveredAt !== undefined && !page.some((entry) => this.#isOwn(entry))) {
      const before = page[0]?.seq ?? 1;
      if (before === 1) break;
      page = (await this.#connection.call("sessions.history", { sessionKey, before })).entries;
      pages.push(page);
    }
    return { entries: pages.reverse().flat(), receipts: [receipt] };
  }

  #isOwn(entry: Entry): boolean {
    return entry.type === "input" && entry.inputId === this.id;
  }
}

/** Passing each delta through two generators is most of what a wait would cost. */
function isUpdate(event: SessionEvent): boolean {
  return event.type === "update";
}

function requireAnswerable(receipt: Receipt): void {
  if (!isOpen(receipt) && receipt.state !== "answered") throw new UnansweredError(receipt);
}
