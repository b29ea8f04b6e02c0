/** `/acp steer`. Its reply says what became of the steer, since its sender may not be watching that session. */
import { describeReceipt, type Receipt } from "../../protocol/receipt.ts";
import type { Engine } from "../engine.ts";
import type { Asked } from "../methods/asked.ts";
import { accepted, receiptOf } from "../methods/outcome.ts";
import { usageOfAction } from "./parse.ts";
import { relayed } from "./relayed.ts";
import type { Target } from "./target.ts";

/** How long the reply waits for the harness to take the steer or decline it. */
const PATIENCE_MS = 2000;

export async function steer(asked: Asked, { key }: Target, text: string): Promise<string> {
  const { engine, blobs } = asked;
  if (text.trim() === "" && blobs.length === 0) return usageOfAction("steer");
  const sent = relayed(asked);
  const message = { ...sent, content: { ...sent.content, text }, mode: "steer", urgency: "now" } as const;
  const outcome = await engine.submit(key, { type: "message", message }, blobs);
  const receipt = await decided(engine, key, receiptOf(outcome), accepted(outcome).since);

  if (receipt.reason === "idle") return `Nothing was running in ${key}, so this starts a prompt there.`;
  if (receipt.state === "offered" && receipt.runId) return `Steered ${key}: it joined the running prompt.`;
  return `Steer for ${key}: ${describeReceipt(receipt)}. /acp status shows what becomes of it.`;
}

function isDecided({ state, reason, runId }: Receipt): boolean {
  return reason !== undefined || runId !== undefined || (state !== "waiting" && state !== "offered");
}

async function decided(engine: Engine, key: string, first: Receipt, since?: number): Promise<Receipt> {
  if (isDecided(first)) return first;
  let receipt = first;
  let finish = (): void => {};
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const unwatch = await engine.feed.watch(
    key,
    (event) => {
      if (event.type === "update") receipt = event.receipts.find(({ id }) => id === first.id) ?? receipt;
      if (isDecided(receipt)) finish();
    },
    since,
  );
  const cancel = engine.options.clock.after(PATIENCE_MS, finish);
  await finished;
  cancel();
  unwatch();
  return receipt;
}
