import { type Row, runEndLabel } from "../../client/view.ts";
import { describeReceipt } from "../../protocol/receipt.ts";

const SPOKEN_LENGTH = 2000;

/** What a screen reader says when a row appears. It reads a reply once, whole, and not as it streams. */
export function announcementOf(row: Row): string | undefined {
  switch (row.type) {
    case "input":
      return row.midRun && row.receipt ? `Message ${describeReceipt(row.receipt)}.` : undefined;
    case "reply":
    case "command":
    case "aside":
    case "notice":
      return row.text.slice(0, SPOKEN_LENGTH);
    case "run-end":
      return row.outcome === "answered" ? undefined : runEndLabel(row);
    case "call":
    case "summary":
      return undefined;
  }
}
