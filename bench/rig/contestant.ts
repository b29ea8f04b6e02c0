import { now } from "../statistics.ts";
import type { Model } from "./model.ts";
import { type Script, scripted, USUAL_REPLY } from "./script.ts";

export interface Conversation {
  /** Resolves to the answer when the run has ended, and rejects if it failed. */
  run(text: string): Promise<string>;
  /** Resolves when the steer is acknowledged. */
  steer(text: string): Promise<void>;
}

export interface Contestant {
  newConversation(): Promise<Conversation>;
  stop(): Promise<void>;
}

/** From just before `send` until the model has the last byte of a request that carries the message. */
export async function timeToModel(
  model: Model,
  send: (text: string) => Promise<unknown>,
  script: Script = USUAL_REPLY,
): Promise<number> {
  const mark = model.mark();
  const text = scripted({ ...script, mark: mark.id });
  const sentAt = now();
  const [seenAt] = await Promise.all([mark.seen, send(text)]);
  return seenAt - sentAt;
}

/** Resolves once the model has the request. `ended` is the run's answer. */
export async function startRun(
  model: Model,
  conversation: Conversation,
  script: Script,
): Promise<{ ended: Promise<string> }> {
  const mark = model.mark();
  const ended = conversation.run(scripted({ ...script, mark: mark.id }));
  await Promise.race([mark.seen, ended]);
  return { ended };
}
