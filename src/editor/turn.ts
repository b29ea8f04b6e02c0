import { type PromptResponse, RequestError } from "@agentclientprotocol/sdk";
import { describeReceipt, isOpen, type Receipt } from "../protocol/receipt.ts";
import type { SessionStatus } from "../protocol/status.ts";

/** These commands set the session to work, so their prompt stays open while it does. */
const STARTS_WORK = ["resume", "compact"];

/** An open `session/prompt`. It answers for its own input, and for the steers that were sent during it. */
export class Turn {
  /** Each is undefined until the session's events have shown it, and with it all that came before. */
  readonly receipts = new Map<string, Receipt | undefined>();
  isCancelled = false;
  readonly response: Promise<PromptResponse>;
  #settle: (response: PromptResponse | Promise<never>) => void = () => {};

  constructor() {
    this.response = new Promise((resolve) => (this.#settle = resolve));
  }

  /** Responds if there is nothing left to wait for, and says whether it has. */
  conclude({ run, pause, children }: SessionStatus): boolean {
    const receipts = [...this.receipts.values()].filter((receipt) => receipt !== undefined);
    if (receipts.length < this.receipts.size) return false;
    const isHeld = pause !== undefined && (!run || run.activity === "paused");
    const waitsForWork = receipts.some(({ command }) => !command || STARTS_WORK.includes(command));
    // A sub-agent's report is yet to be answered, and its approvals need a prompt to be asked in.
    const isWorking = run !== undefined || children.some(({ state }) => state === "running");
    if (!isHeld && (receipts.some(isOpen) || (waitsForWork && isWorking))) return false;

    const last = receipts.at(-1);
    if (this.isCancelled) this.#settle({ stopReason: "cancelled" });
    else if (last?.reason === "failed")
      this.fail(new RequestError(-32603, last.detail ?? describeReceipt(last)));
    else if (isHeld && pause === "steps") this.#settle({ stopReason: "max_turn_requests" });
    else this.#settle({ stopReason: isHeld || last?.state === "answered" ? "end_turn" : "cancelled" });
    return true;
  }

  fail(error: unknown): void {
    this.#settle(Promise.reject(error));
  }
}
