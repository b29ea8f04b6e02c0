import { createHash, timingSafeEqual } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Caller } from "../engine/access.ts";
import { CoxswainError } from "../protocol/refusal.ts";
import type { GatewayToken, Settings } from "./options.ts";

export type Verdict =
  | { outcome: "admitted"; caller: Caller }
  | { outcome: "missing" | "wrong"; message: string }
  | { outcome: "throttled"; message: string; retryAfterMs: number };

export type Authenticate = (token: string | undefined, address: string | undefined) => Verdict;

const MOST_FAILURES = 10;
const MOST_ADDRESSES = 10_000;
/**
 * A token this long is beyond guessing, so it is admitted even from an address that is being throttled.
 * Otherwise anyone behind the same proxy, or on the same machine, could keep its holder out.
 */
const UNGUESSABLE_LENGTH = 24;

const WHERE = "Use gateway.auth.token from its config, or the token that `coxswain gateway` saved.";

export function createAuthenticate({ tokens, timing, log }: Settings): Authenticate {
  if (tokens.length === 0 || tokens.some(({ token }) => token === "")) {
    throw new CoxswainError("invalid", "A gateway needs a token that is not empty. Set gateway.auth.token.");
  }
  const known = tokens.map((token) => ({ digest: digestOf(token.token), caller: callerOf(token) }));
  const failures = new LRUCache<string, { count: number }>({
    max: MOST_ADDRESSES,
    ttl: timing.attemptWindowMs,
  });

  return (token, address = "unknown") => {
    if (!token) return { outcome: "missing", message: `The gateway needs a token. ${WHERE}` };
    // Digests have one length, and all are compared, so the time taken says nothing about any token.
    const digest = digestOf(token);
    const [match] = known.filter((candidate) => timingSafeEqual(candidate.digest, digest));
    const failed = failures.get(address) ?? { count: 0 };
    const throttled = failed.count >= MOST_FAILURES;

    if (match && (!throttled || token.length >= UNGUESSABLE_LENGTH)) {
      return { outcome: "admitted", caller: match.caller };
    }
    if (throttled) {
      const retryAfterMs = Math.max(1, Math.ceil(failures.getRemainingTTL(address)));
      const wait = `Check the token, and try again in ${Math.ceil(retryAfterMs / 1000)} s.`;
      return { outcome: "throttled", message: `Too many wrong tokens came from here. ${wait}`, retryAfterMs };
    }
    // The window runs from the first failure, so that further ones cannot prolong it.
    if (failed.count++ === 0) failures.set(address, failed);
    log.warn({ address }, "refused a wrong token");
    return { outcome: "wrong", message: `The gateway does not know this token. ${WHERE}` };
  };
}

function digestOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

function callerOf({ name, scopes, sessionPrefix }: GatewayToken): Caller {
  return { id: `token:${name}`, role: "owner", scopes, sessionPrefix };
}
