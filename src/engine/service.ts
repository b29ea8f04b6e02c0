import type { Connection } from "../protocol/api.ts";
import type { RunEndEntry } from "../protocol/entry.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Caller } from "./access.ts";
import type { EngineOptions } from "./options.ts";

/** The one engine, as every interface sees it. */
export interface Service {
  /** Checks every call and watch against the caller's rights, and validates its parameters. */
  connect(caller: Caller): Connection;
  /**
   * Hears every session's events as they happen. `isLocal` is false for another node's. The listener
   * must check who may see them.
   */
  observe(listener: (event: SessionEvent, isLocal: boolean) => void): () => void;
  /** This engine's runs and sessions in memory now, and the sessions it has taken over so far. */
  stats(): { runs: number; sessions: number; takeovers: number };
  /** A finished run's replies, in order. */
  replies(sessionKey: string, end: RunEndEntry & { seq: number }): Promise<string>;
  /** Takes up the work that the last process left. */
  start(): Promise<void>;
  /** Refuses new input, ends the work in hand and records where it stood. The ports stay open. */
  close(): Promise<void>;
}

export declare function createService(options: EngineOptions): Service;
