import type { ServerResponse } from "node:http";
import * as z from "zod";
import type { Connection } from "../protocol/api.ts";
import { PARAMS } from "../protocol/params.ts";
import { isOpen, type Receipt } from "../protocol/receipt.ts";

export const waitParams = PARAMS["inputs.get"].extend({ wait: z.int().min(0).max(3600) }).strict();

/** An input's receipt once it is final, or as it stands after `wait` seconds. */
export async function waitForReceipt(
  connection: Connection,
  { sessionKey, id, wait }: z.output<typeof waitParams>,
  response: ServerResponse,
): Promise<Receipt> {
  let end = (): void => {};
  const ended = new Promise<void>((resolve) => (end = resolve));
  response.once("close", end);
  // The watch comes first, so that nothing can happen unseen between it and the read.
  const stop = await connection.watch(sessionKey, (event) => {
    if (event.type === "update" && event.receipts.some((receipt) => receipt.id === id && !isOpen(receipt)))
      end();
  });
  const timer = setTimeout(end, wait * 1000);
  try {
    const receipt = await connection.call("inputs.get", { sessionKey, id });
    if (!isOpen(receipt)) return receipt;
    await ended;
    return await connection.call("inputs.get", { sessionKey, id });
  } finally {
    clearTimeout(timer);
    stop();
  }
}
