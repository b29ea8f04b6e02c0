import { getSystemErrorMap } from "node:util";
import { messageOf } from "../protocol/refusal.ts";

/** A failed system call in plain words, such as `permission denied`. */
export function describeFault(error: unknown): string {
  const errno = error instanceof Error && "errno" in error ? Number(error.errno) : 0;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}
