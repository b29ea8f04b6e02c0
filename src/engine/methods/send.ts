/** `chat.send`. Nothing is awaited before a message is submitted, so messages keep the order of their calls. */
import { OWN_ID_PREFIX } from "../../core/change.ts";
import type { Order, Sent } from "../../core/events.ts";
import { verdictOnResend } from "../../core/requests.ts";
import type { Results } from "../../protocol/api.ts";
import type { ParsedParams } from "../../protocol/params.ts";
import { type Command, type Parsed, parseInput, usageOf } from "../../protocol/parse-command.ts";
import { CoxswainError, invalid, type Refusal } from "../../protocol/refusal.ts";
import { type Caller, hasScope, requireAccess, senderOf } from "../access.ts";
import { runAcpCommand } from "../acp/index.ts";
import { digestOf } from "../digest.ts";
import type { Engine } from "../engine.ts";
import type { Outcome } from "../mailbox.ts";
import { Asides } from "./aside.ts";
import type { Asked } from "./asked.ts";
import { readUploads, requireTextFits } from "./content.ts";
import { accepted, receiptOf } from "./outcome.ts";
import { describeSubagents } from "./subagents.ts";

export class Inbox {
  readonly #engine: Engine;
  readonly #asides: Asides;
  /** The engine's own commands that are under way, so that a resend waits for the first. */
  readonly #underWay = new Map<string, Promise<unknown>>();

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#asides = new Asides(engine);
  }

  async send(caller: Caller, params: ParsedParams<"chat.send">): Promise<Results["chat.send"]> {
    const outcome = await this.#submit(caller, params);
    const { duplicate = false, since } = accepted(outcome);
    return { receipt: receiptOf(outcome), duplicate, since: duplicate ? undefined : since };
  }

  #submit(caller: Caller, params: ParsedParams<"chat.send">): Promise<Outcome> {
    const engine = this.#engine;
    const { limits } = engine.options.policy;
    const { sessionKey, idempotencyKey: id, expectedRunId, unattended } = params;
    requireTextFits(limits, params.message, params.quote ?? "");
    // Providers reject half a surrogate pair, and the history would repeat it for ever.
    const text = params.message.toWellFormed();
    const quote = params.quote?.toWellFormed() || undefined;

    const parsed: Parsed = params.literal ? { type: "message", text } : parseInput(text, caller.botName);
    const answersApproval = parsed.type === "command" && "answer" in parsed.command;
    requireAccess(
      caller,
      answersApproval && hasScope(caller, "approvals") ? "approvals" : "write",
      sessionKey,
    );
    if (id.startsWith(OWN_ID_PREFIX)) {
      throw new CoxswainError(
        "invalid",
        `Keys that start with "${OWN_ID_PREFIX}" are reserved. Use another.`,
      );
    }

    const { attachments, blobs } = readUploads(limits, params.attachments ?? []);
    const sent: Sent = {
      id,
      digest: digestOf(JSON.stringify([text, quote, attachments.map(({ blob }) => blob)])),
      content: { text, quote, attachments: attachments.length > 0 ? attachments : undefined },
      origin: { sender: senderOf(caller), route: caller.route, unattended },
    };
    const asked = { engine, caller, sessionKey, sent, blobs };
    if (parsed.type === "mistake")
      return reply(asked, parsed.name, invalid(usageOf(parsed.name, parsed.problem)));
    if (parsed.type === "command") {
      // `/acp steer` passes its attachments on. Other commands have no use for any.
      if (attachments.length > 0 && parsed.command.name !== "acp") {
        throw new CoxswainError(
          "invalid",
          `/${parsed.command.name} takes no attachments, so nothing was sent.`,
        );
      }
      return this.#command(asked, parsed.command);
    }

    if (parsed.text.trim() === "" && attachments.length === 0) {
      if (parsed.text !== text) return reply(asked, "steer", invalid(usageOf("steer")));
      throw new CoxswainError("invalid", "The message is empty. Write something, or attach a file.");
    }
    const message = {
      ...sent,
      content: { ...sent.content, text: parsed.text },
      mode: parsed.mode ?? params.queueMode,
      urgency: parsed.urgency ?? params.urgency,
      stops: parsed.stops && attachments.length === 0,
      expectedRunId,
    };
    return engine.submit(sessionKey, { type: "message", message }, blobs);
  }

  #command(asked: Asked, command: Command): Promise<Outcome> {
    switch (command.name) {
      case "btw":
        return this.#once(asked, async () => {
          const obstacle = await this.#asides.obstacle(asked.sessionKey);
          const outcome = await reply(asked, "btw", obstacle ? invalid(obstacle) : "");
          const { duplicate } = accepted(outcome);
          if (!obstacle && !duplicate)
            void this.#asides.answer(asked.sessionKey, asked.sent.id, command.question);
          return outcome;
        });
      case "subagents":
        return this.#once(asked, async () =>
          reply(asked, "subagents", await describeSubagents(asked, command.args)),
        );
      case "acp":
        return this.#once(asked, async () => reply(asked, "acp", await runAcpCommand(asked, command.args)));
      case "model":
        return this.#model(asked, command.model);
      default:
        return order(asked, command);
    }
  }

  #model(asked: Asked, name: string | undefined): Promise<Outcome> {
    const { runtime } = this.#engine.options;
    if (name === undefined) return order(asked, { name: "model", choices: runtime.models() });
    const found = runtime.resolveModel(name);
    return found.ok
      ? order(asked, { name: "model", model: found.model })
      : reply(asked, "model", invalid(found.message));
  }

  /** The core recognises a resend only when it is stored, which is too late for these. */
  #once({ sessionKey, sent }: Asked, carryOut: () => Promise<Outcome>): Promise<Outcome> {
    const key = `${sessionKey}\n${sent.id}`;
    const attempt = async (): Promise<Outcome> => {
      const [stored] = await this.#engine.options.store.receipts(sessionKey, [sent.id]);
      return stored ? verdictOnResend(stored, sent) : carryOut();
    };
    const outcome = (this.#underWay.get(key) ?? Promise.resolve()).then(attempt, attempt).finally(() => {
      if (this.#underWay.get(key) === outcome) this.#underWay.delete(key);
    });
    this.#underWay.set(key, outcome);
    return outcome;
  }
}

function order({ engine, sessionKey, sent }: Asked, order: Order): Promise<Outcome> {
  return engine.submit(sessionKey, {
    type: "command",
    sent: { ...sent, content: { text: sent.content.text } },
    order,
  });
}

function reply(asked: Asked, command: string, reply: string | Refusal): Promise<Outcome> {
  return order(asked, { name: "reply", command, reply });
}
