import { createHash } from "node:crypto";

/** A fixed-length name for `parts`, safe in a file name, a note's key or a tool's name. */
export function digest(...parts: string[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}
