import type { Session } from "../../core/state.ts";
import type { Store } from "../ports/store.ts";

/** The note whose value is the key of the harness session that a conversation is bound to. */
export function bindingNote(conversationKey: string): string {
  return `acp-binding:${conversationKey}`;
}

/** A harness session's key goes to the next that is spawned, so no conversation may stay bound to it. */
export async function unbind(store: Store, { key, spawned }: Session): Promise<void> {
  const note = spawned?.bound && bindingNote(spawned.bound);
  if (note && (await store.getNote(note)) === key) await store.setNote(note, undefined);
}
