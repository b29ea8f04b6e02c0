import type { JSX } from "preact";
import { formatDuration } from "../../protocol/receipt.ts";
import { now } from "../state/display.ts";

export function Elapsed({ since }: { since: number }): JSX.Element {
  const seconds = Math.floor((now.value - since) / 1000);
  return <span class="faint">{seconds > 0 && formatDuration(seconds * 1000)}</span>;
}
