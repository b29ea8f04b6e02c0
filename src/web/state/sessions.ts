import { signal } from "@preact/signals";
import { sessionName } from "../../client/view.ts";
import type { SessionStatus } from "../../protocol/status.ts";

const REFRESH_MS = 5000;

/** The page watches only the open session. What it shows of the others is fetched again when this goes up. */
export const refreshes = signal(0);

export function refreshWhileVisible(): void {
  const refresh = (): void => {
    if (!document.hidden) refreshes.value++;
  };
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
}

/** Such as `2027-01-02-181530`, in local time. */
export function freshName(): string {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", "-").replaceAll(":", "");
}

/** A name that nobody chose gives way to the session's first words. */
export function nameOf(key: string, status: SessionStatus | undefined): string {
  const name = sessionName(key, status?.label);
  return (/^\d{4}-\d\d-\d\d-\d{6}$/.test(name) && status?.title) || name;
}
