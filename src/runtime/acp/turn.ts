/** One prompt, from its request until the harness has finished with it or has been given up on. */
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ContentBlock,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type StopReason,
} from "@agentclientprotocol/sdk";
import * as z from "zod";
import type { OfferOutcome, PromptOutcome } from "../../core/outcomes.ts";
import { formatDuration } from "../../protocol/receipt.ts";
import { settlesWithin, untilAborted } from "../../tools/waiting.ts";
import type { Link } from "./link.ts";
import type { Relay } from "./relay.ts";

/** Less than the core waits for a stopped run, so that the text so far is still kept. */
const CANCEL_MS = 2000;
/** Harnesses answer a steer within milliseconds. Past this the next one is offered. */
const OFFER_MS = 10_000;
/** Codex ends its turn on a denial, and would lose a steer that it took just before. */
const AFTER_DENIAL_MS = 500;
/** A steered prompt may be answered early while its output goes on. It ends after this much quiet. */
const AFTER_STEER_MS = 200;
/** No response ends a turn that the harness began by itself, so this much quiet does. */
const AFTER_OWN_TURN_MS = 3000;
/** A build may print nothing for long, so the stall timeout is multiplied by this during a tool call. */
const TOOL_PATIENCE = 6;

const EARLY_ENDS: Partial<Record<StopReason, string>> = {
  max_tokens: "its model reached the output limit",
  max_turn_requests: "it reached its limit of model requests",
  refusal: "its model refused to go on",
};

const steeringReply = z.object({ outcome: z.string() });

export interface TurnSetup {
  link: Link;
  name: string;
  sessionId: string;
  /** Whether the session outlasts its process. */
  isRestorable: boolean;
  stallTimeoutMs: number;
}

export class Turn {
  readonly #setup: TurnSetup;
  readonly #relay: Relay;
  /** Aborts when the turn is cancelled or over, and with that all its waits. */
  readonly #over = new AbortController();
  #reply: Promise<PromptOutcome> = Promise.resolve({ end: "cancelled" });
  #hasReplied = false;
  #offer: Promise<unknown> = Promise.resolve();
  #heardAt = performance.now();
  #onOutput: (() => void) | undefined;
  #asking = 0;
  #lingerMs = 0;

  constructor(setup: TurnSetup, relay: Relay) {
    this.#setup = setup;
    this.#relay = relay;
  }

  async run(prompt: ContentBlock[], signal: AbortSignal): Promise<PromptOutcome> {
    this.#reply = this.#request(prompt);
    try {
      return await untilAborted(Promise.race([this.#finish(), this.#watchdog()]), signal);
    } catch {
      return await this.#cancel();
    } finally {
      this.#over.abort();
    }
  }

  offer(prompt: ContentBlock[]): Promise<OfferOutcome> {
    const offer = this.#steer(prompt);
    this.#offer = offer;
    return settlesWithin(offer, OFFER_MS).then((inTime) => (inTime ? offer : "unknown"));
  }

  update(update: SessionUpdate): void {
    this.#heardAt = performance.now();
    if (/^(agent_|tool_call$)/.test(update.sessionUpdate)) this.#onOutput?.();
    this.#relay.update(update);
  }

  async ask(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionResponse> {
    this.#asking++;
    const response = await this.#relay.ask(request, AbortSignal.any([withdrawn, this.#over.signal]));
    this.#asking--;
    this.#heardAt = performance.now();
    return response;
  }

  async #request(prompt: ContentBlock[]): Promise<PromptOutcome> {
    const { link, name, sessionId } = this.#setup;
    try {
      const { stopReason } = await link.agent.request("session/prompt", { sessionId, prompt });
      const { failure } = this.#relay;
      if (failure !== undefined)
        return { end: "failed", message: `${name} reported: ${failure || "an error"}` };
      if (stopReason === "end_turn") return { end: "finished" };
      if (stopReason === "cancelled") return { end: "cancelled" };
      return { end: "failed", message: `${name} stopped early: ${EARLY_ENDS[stopReason] ?? stopReason}.` };
    } catch (error) {
      return { end: "failed", message: await link.explain(error) };
    } finally {
      this.#hasReplied = true;
    }
  }

  async #finish(): Promise<PromptOutcome> {
    const outcome = await this.#reply;
    // The answer to a steer that crossed the reply may say that another turn has begun.
    await settlesWithin(this.#offer, OFFER_MS);
    if (this.#lingerMs === 0 || !this.#setup.link.isOpen) return outcome;
    this.#heardAt = performance.now();
    const isBusy = (): boolean => this.#lingerMs === AFTER_OWN_TURN_MS && this.#relay.hasOpenCalls;
    do await this.#silence(() => this.#lingerMs);
    while (isBusy() && (await sleep(this.#lingerMs, true, { signal: this.#over.signal })));
    return outcome;
  }

  async #watchdog(): Promise<PromptOutcome> {
    const { link, name, stallTimeoutMs } = this.#setup;
    const patience = (): number => stallTimeoutMs * (this.#relay.hasOpenCalls ? TOOL_PATIENCE : 1);
    await this.#silence(patience, stallTimeoutMs);
    const waited = formatDuration(patience());
    this.#relay.interruptCalls();
    void link.stop();
    return {
      end: "failed",
      message: `${name} gave no sign of life for ${waited} (acp.stallTimeoutMs), and was ended. Send a message to go on.`,
    };
  }

  /** Resolves once the harness has been silent for so long. Time spent on an approval does not count. */
  async #silence(lengthMs: () => number, checkMs = lengthMs()): Promise<void> {
    for (;;) {
      const leftMs = this.#asking > 0 ? checkMs : this.#heardAt + lengthMs() - performance.now();
      if (leftMs <= 0) return;
      await sleep(Math.min(leftMs, checkMs), undefined, { signal: this.#over.signal });
    }
  }

  async #cancel(): Promise<PromptOutcome> {
    const { link, sessionId, isRestorable } = this.#setup;
    this.#relay.isCancelled = true;
    link.agent.notify("session/cancel", { sessionId }).catch(() => {});
    this.#over.abort();
    const obeyed = !this.#hasReplied && (await settlesWithin(this.#reply, CANCEL_MS));
    // Codex leaves a cancelled command running, and only the end of its process ends that.
    const mayGoOn = !obeyed || this.#relay.hasOpenCalls;
    if (mayGoOn && (isRestorable || !this.#hasReplied)) void link.stop();
    this.#relay.interruptCalls();
    return { end: "cancelled" };
  }

  async #steer(prompt: ContentBlock[]): Promise<OfferOutcome> {
    const { link, sessionId } = this.#setup;
    const holdMs = this.#relay.deniedAt + AFTER_DENIAL_MS - performance.now();
    if (holdMs > 0) await settlesWithin(this.#reply, holdMs);
    if (this.#hasReplied || this.#over.signal.aborted || !link.isOpen) return "declined";
    try {
      const _meta = { steering: { idleBehavior: "promptRequired" } };
      const reply = await link.agent.request("_session/steering", { sessionId, prompt, _meta });
      const { outcome } = steeringReply.parse(reply);
      if (outcome !== "injected" && outcome !== "startedNewTurn") return "declined";
      this.#relay.steered();
      this.#lingerMs = Math.max(this.#lingerMs, outcome === "injected" ? AFTER_STEER_MS : AFTER_OWN_TURN_MS);
      return outcome === "injected" || (await this.#showsOutput()) ? "injected" : "unknown";
    } catch (error) {
      return error instanceof RequestError ? "declined" : "unknown";
    }
  }

  /** The only evidence there can be that a turn of the harness's own is under way. */
  #showsOutput(): Promise<boolean> {
    return settlesWithin(new Promise<void>((resolve) => (this.#onOutput = resolve)), OFFER_MS);
  }
}
