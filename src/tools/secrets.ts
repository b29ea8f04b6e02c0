import { literal } from "./literal.ts";

export const REDACTED = "[redacted]";

/** Shorter values are placeholders such as `ollama`, and hiding those would garble ordinary text. */
const MIN_SECRET_LENGTH = 8;

const SECRET_NAMES = [
  /_API_KEY$/i,
  /^(ANTHROPIC|CLAUDE_CODE|COXSWAIN|OPENCLAW|TELEGRAM|SLACK|DISCORD)_(\w+_)?(TOKEN|PASSWORD|SECRET)$/i,
  /^AWS_BEARER_TOKEN_BEDROCK$/i,
];

export type Environment = Record<string, string | undefined>;

/** Redacts text that comes in pieces, holding back an end that may be the start of a secret. */
export interface RedactingStream {
  write(text: string): string;
  end(): string;
}

/** The keys and tokens that must reach no command and no output. */
export class Secrets {
  readonly #all: Set<string>;
  readonly #redactable: string[];
  readonly #pattern: RegExp | undefined;

  constructor(values: readonly string[], env: Environment = {}) {
    const named = Object.entries(env).flatMap(([name, value]) =>
      value && isSecretName(name) ? [value] : [],
    );
    this.#all = new Set([...values, ...named].map((value) => value.trim()).filter(Boolean));
    // Longest first, so that a secret which starts with another is hidden whole.
    this.#redactable = [...this.#all]
      .filter((value) => value.length >= MIN_SECRET_LENGTH)
      .sort((a, b) => b.length - a.length);
    if (this.#redactable.length > 0) this.#pattern = new RegExp(this.#redactable.map(literal).join("|"), "g");
  }

  redact(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, REDACTED) : text;
  }

  occurIn(text: string): boolean {
    return this.#redactable.some((secret) => text.includes(secret));
  }

  /** `env` without the variables that are secret by name or by value, but for those named in `keep`. */
  scrub(env: Environment, keep: readonly string[] = []): Environment {
    const harmless = ([name, value = ""]: [string, string | undefined]): boolean =>
      keep.includes(name) || !(isSecretName(name) || this.#all.has(value) || this.occurIn(value));
    return Object.fromEntries(Object.entries(env).filter(harmless));
  }

  stream(): RedactingStream {
    let held = "";
    return {
      write: (piece) => {
        const text = held + piece;
        const settled = this.#settledLength(text);
        held = text.slice(settled);
        return this.redact(text.slice(0, settled));
      },
      end: () => {
        const rest = this.redact(held);
        held = "";
        return rest;
      },
    };
  }

  /** How much of `text` is redacted the same way whatever follows it. */
  #settledLength(text: string): number {
    if (!this.#pattern) return text.length;
    const mayContinue = (start: number): boolean => {
      const end = text.slice(start);
      return this.#redactable.some((secret) => secret.length > end.length && secret.startsWith(end));
    };
    const firstOpen = (from: number): number => {
      let start = Math.max(from, text.length - (this.#redactable[0]?.length ?? 0));
      while (start < text.length && !mayContinue(start)) start++;
      return start;
    };

    let settled = firstOpen(0);
    for (const match of text.matchAll(this.#pattern)) {
      const end = match.index + match[0].length;
      if (match.index < settled && end > settled) settled = firstOpen(end);
    }
    return settled;
  }
}

function isSecretName(name: string): boolean {
  return SECRET_NAMES.some((pattern) => pattern.test(name));
}
