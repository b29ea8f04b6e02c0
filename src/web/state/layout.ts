import { signal } from "@preact/signals";
import { fitsActivity } from "./display.ts";

/** The dialog that is open over the page. */
export const sheet = signal<"sessions" | "activity" | "help" | undefined>(undefined);
/** Whether a wide screen keeps the activity beside the conversation. */
export const activityDocked = signal(true);

export function revealActivity(): void {
  if (fitsActivity.value) activityDocked.value = true;
  else sheet.value = "activity";
}
