type Lead = (signal: AbortSignal) => void;

/** The roles that this node wants, and those whose locks it has. */
export class Roles {
  readonly #wanted = new Map<string, Lead>();
  readonly #held = new Map<string, AbortController>();

  want(role: string, lead: Lead): void {
    this.#wanted.set(role, lead);
  }

  giveUp(role: string): void {
    this.#wanted.delete(role);
    this.#held.get(role)?.abort();
  }

  /** The locks to ask for and to release now. */
  nextChange(): { take: string[]; release: string[] } {
    const take = [...this.#wanted.keys()].filter((role) => !this.#held.has(role));
    const release = [...this.#held].filter(([, { signal }]) => signal.aborted).map(([role]) => role);
    for (const role of release) this.#held.delete(role);
    return { take, release };
  }

  taken(role: string): void {
    const term = new AbortController();
    this.#held.set(role, term);
    const lead = this.#wanted.get(role);
    if (lead) lead(term.signal);
    else term.abort();
  }

  /** The locks have gone with the lease. */
  loseAll(): void {
    for (const term of this.#held.values()) term.abort();
    this.#held.clear();
  }
}
