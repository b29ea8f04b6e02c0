/** The note whose value is the key of the harness session that a conversation is bound to. */
export function bindingNote(conversationKey: string): string {
  return `acp-binding:${conversationKey}`;
}
