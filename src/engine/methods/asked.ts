import type { Sent } from "../../core/events.ts";
import type { Caller } from "../access.ts";
import type { Engine } from "../engine.ts";
import type { Blob } from "../ports/store.ts";

/** A command as it arrived: who sent what, in which session. */
export interface Asked {
  engine: Engine;
  caller: Caller;
  sessionKey: string;
  sent: Sent;
  /** The bytes of its attachments. */
  blobs: readonly Blob[];
}
