import { signal } from "@preact/signals";
import { DEFAULT_SESSION_KEY } from "../../protocol/api.ts";

const REFRESH_MS = 5000;
const PREFIX = DEFAULT_SESSION_KEY.replace(/[^:]*$/, "");

/** The page watches only the open session. What it shows of the others is fetched again when this goes up. */
export const refreshes = signal(0);

export function refreshWhileVisible(): void {
  const refresh = (): void => {
    if (!document.hidden) refreshes.value++;
  };
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
}

export function sessionName(key: string, label?: string): string {
  return label ?? (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : key);
}

/** The key for a name that a person typed. A whole key stands as it is. */
export function keyOfName(name: string): string {
  return name.startsWith("agent:") ? name : PREFIX + name.replace(/\s+/g, "-");
}

/** Such as `2027-01-02-181530`, in local time. */
export function freshName(): string {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", "-").replaceAll(":", "");
}
