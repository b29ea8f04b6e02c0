/** Small durable values that belong to no session, such as standing approvals and chat bindings. */
export interface Notes {
  getNote(key: string): Promise<string | undefined>;
  /** `undefined` removes the note. */
  setNote(key: string, value: string | undefined): Promise<void>;
}
