import type { JSX } from "preact";
import { elapsedLabel } from "../../client/view.ts";
import { now } from "../state/display.ts";

export function Elapsed({ since }: { since: number }): JSX.Element {
  return <span class="faint elapsed">{elapsedLabel(since, now.value)}</span>;
}
