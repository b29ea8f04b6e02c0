export const REFUSAL_CODES = [
  "invalid",
  "forbidden",
  "limit",
  "queue-full",
  "key-used",
  "run-changed",
  "not-found",
  "too-late",
  "busy",
  "unavailable",
] as const;

export type RefusalCode = (typeof REFUSAL_CODES)[number];

/** A request that changed nothing. The message says what happened and what to do next. */
export interface Refusal {
  code: RefusalCode;
  message: string;
}

/** A refusal where it leaves the engine, or a set-up fault. Show its message and never its stack. */
export class CoxswainError extends Error implements Refusal {
  override readonly name = "CoxswainError";
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function invalid(message: string): Refusal {
  return { code: "invalid", message };
}
