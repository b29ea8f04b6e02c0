import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Random } from "../simulation/random.ts";
import type { MockReply, MockRequest } from "../support/mock-provider.ts";
import type { Api } from "./api.ts";

const SENDERS = 6;
/** A sender then moves to a new session, so that contexts stay short. */
const MESSAGES_PER_SESSION = 25;
const PREFIXES = ["", "", "/steer ", "/queue followup ", "/queue collect "];

interface Message {
  sessionKey: string;
  id: string;
  prefix: string;
}

/** Senders who never let up and resend what was not acknowledged, and a model whose commands note each start. */
export class Load {
  readonly counts = { acknowledged: 0, resent: 0, storedUnacknowledged: 0, commands: 0, unknown: 0, jobs: 0 };
  readonly #random: Random;
  readonly #startsFile: string;
  readonly #senders = Array.from({ length: SENDERS }, (_, number) => ({
    number,
    sent: 0,
    unsure: undefined,
  }));
  readonly #acknowledged = new Map<string, Message[]>();
  readonly #seen = new Set<string>();
  readonly #doubled: string[] = [];
  #calls = 0;

  constructor(random: Random, workspace: string) {
    this.#random = random;
    this.#startsFile = join(workspace, "starts");
  }

  reply({ messages }: MockRequest): MockReply {
    const ids = messages.flatMap(({ role, text }) => (role === "user" && text.match(/\bm\d+-\d+\b/g)) || []);
    if (new Set(ids).size < ids.length) this.#doubled.push(ids.join());
    for (const id of ids) this.#seen.add(id);

    const random = this.#random;
    const thinking = ["Working", { delayMs: random.pick([0, 5, 40]) }, " on it."];
    if (messages.at(-1)?.role === "tool" || random.chance(0.6)) return thinking;
    const commands = Array.from({ length: random.between(1, 2) }, () => ({
      call: "exec",
      args: {
        command: `echo c${++this.#calls} >> starts; sleep ${random.pick([0, 0.05, 0.5])}`,
        background: random.chance(0.2),
      },
    }));
    return [...thinking, ...commands];
  }

  /** Resolves once the gateway has died. */
  async press(api: Api): Promise<void> {
    const press = async (sender) => {
      while (await this.#deliver(api, sender)) await delay(this.#random.pick([0, 10, 80]));
    };
    await Promise.all(this.#senders.map(press));
  }

  /** Sends what is still in doubt, waits for all work to end, and checks it against what was acknowledged. */
  async audit(api: Api): Promise<void> {
    for (const sender of this.#senders) assert.ok(await this.#deliver(api, sender), "the gateway is down");
    for (const sessionKey of this.#acknowledged.keys()) await api.settled(sessionKey);

    const starts = existsSync(this.#startsFile)
      ? readFileSync(this.#startsFile, "utf8").trim().split("\n")
      : [];
    this.counts.commands = starts.length;
    assert.equal(new Set(starts).size, starts.length, "a command started twice");
    assert.deepEqual(this.#doubled, []);
    for (const [sessionKey, messages] of this.#acknowledged) {
      const [receipts, entries] = [await api.inputs(sessionKey), await api.history(sessionKey)];
      this.#auditMessages(messages, receipts, entries);
      this.#auditCommands(new Set(starts), entries);
    }
  }

  #auditMessages(messages: Message[], receipts, entries): void {
    const ids = messages.map(({ id }) => id);
    const stored = receipts.filter(({ kind }) => kind === "message");
    assert.deepEqual(
      stored.map(({ id, state }) => `${id} ${state}`),
      ids.map((id) => `${id} answered`),
    );
    for (const id of ids) assert.ok(this.#seen.has(id), `the model never saw ${id}`);

    const delivered = entries.filter(({ kind }) => kind === "message").map(({ inputId }) => inputId);
    for (const isFollowUp of [true, false]) {
      const lane = messages
        .filter(({ prefix }) => prefix.startsWith("/queue") === isFollowUp)
        .map(({ id }) => id);
      assert.deepEqual(
        delivered.filter((id) => lane.includes(id)),
        lane,
      );
    }
  }

  #auditCommands(starts: Set<string>, entries): void {
    const results = entries.filter(({ type }) => type === "result");
    const calls = entries.flatMap(({ parts = [] }) => parts.filter(({ type }) => type === "call"));
    assert.deepEqual(
      results.map(({ callId }) => callId),
      calls.map(({ id }) => id),
    );
    for (const { outcome, title, jobId } of results) {
      const hasStarted = starts.has(title.split(" ")[1]);
      const truths = [hasStarted ? "done" : "skipped", "running", "unknown"];
      assert.ok(truths.includes(outcome), `"${title}" is said to be ${outcome}`);
      if (outcome === "unknown") this.counts.unknown++;
      if (outcome !== "running") continue;
      this.counts.jobs++;
      const news = entries.filter(({ kind, text }) => kind === "job" && text.startsWith(`Job ${jobId} `));
      assert.equal(news.length, 1, `the model heard ${news.length} times that "${title}" ended`);
    }
  }

  async #deliver(api: Api, sender): Promise<boolean> {
    const isResend = sender.unsure !== undefined;
    sender.unsure ??= {
      sessionKey: `load-${sender.number}-${Math.floor(sender.sent / MESSAGES_PER_SESSION)}`,
      id: `m${sender.number}-${sender.sent++}`,
      prefix: this.#random.pick(PREFIXES),
    };
    const { sessionKey, id, prefix } = sender.unsure;
    const answer = await api.send(sessionKey, id, `${prefix}${id}`).catch(() => undefined);
    if (!answer) return false;
    assert.equal(answer.receipt?.id, id, JSON.stringify(answer));

    this.#acknowledged.set(sessionKey, [...(this.#acknowledged.get(sessionKey) ?? []), sender.unsure]);
    sender.unsure = undefined;
    this.counts.acknowledged++;
    if (isResend) this.counts.resent++;
    if (answer.duplicate) this.counts.storedUnacknowledged++;
    return true;
  }
}
