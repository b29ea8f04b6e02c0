import type { SendOptions } from "../../client/client.ts";
import { AFTER_RUN, STEER_NOW } from "../../client/view.ts";

const isApple = /Mac|iPhone|iPad/.test(navigator.userAgent);

export const KEY_NAMES = {
  steerNow: isApple ? "⌘+Enter" : "Ctrl+Enter",
  afterRun: isApple ? "⌥+Enter" : "Alt+Enter",
};

/** The key belongs to an input method. Safari ends the composition first, and marks the key only by its code. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

/** How this key sends, if it does. A touch keyboard has no Shift+Enter, so its Enter makes a new line. */
export function sendOptionsOf(event: KeyboardEvent, touch: boolean): SendOptions | undefined {
  if (event.key !== "Enter" || event.shiftKey) return undefined;
  if (event.ctrlKey || event.metaKey) return STEER_NOW;
  if (event.altKey) return AFTER_RUN;
  return touch ? undefined : {};
}
