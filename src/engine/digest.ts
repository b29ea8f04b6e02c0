import { hash } from "node:crypto";

/** 132 bits of SHA-256, safe in a URL or a file name. */
export function digestOf(data: string | Uint8Array): string {
  return hash("sha256", data, "base64url").slice(0, 22);
}
