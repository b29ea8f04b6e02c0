/** People see and type `docs` for the key `agent:main:docs`. */
import { DEFAULT_SESSION_KEY } from "../../protocol/api.ts";

const PREFIX = DEFAULT_SESSION_KEY.replace(/[^:]*$/, "");

export function sessionName(key: string, label?: string): string {
  return label ?? (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : key);
}

/** A whole key stands as it is. */
export function keyOfName(name: string): string {
  return name.startsWith("agent:") ? name : PREFIX + name.replace(/\s+/g, "-");
}
