import type { Connection } from "../protocol/api.ts";
import type { SessionEvent } from "../protocol/events.ts";

export interface WaitOptions {
  /** Ends the wait, by rejecting with the signal's reason. The input and its run go on. */
  signal?: AbortSignal;
}

/** A watch as an async iterator. Events are buffered until read, and leaving the loop ends the watch. */
export async function* eventsOf(
  connection: Connection,
  sessionKey: string,
  { since, signal }: WaitOptions & { since?: number } = {},
  isWanted: (event: SessionEvent) => boolean = () => true,
): AsyncGenerator<SessionEvent, void> {
  let unread: SessionEvent[] = [];
  let resume: (() => void) | undefined;
  const wake = (): void => resume?.();
  const listener = (event: SessionEvent): void => {
    if (!isWanted(event)) return;
    unread.push(event);
    wake();
  };

  const unwatch = await connection.watch(sessionKey, listener, since);
  signal?.addEventListener("abort", wake);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const batch = unread;
      unread = [];
      if (batch.length === 0) await new Promise<void>((resolve) => (resume = resolve));
      for (const event of batch) yield event;
    }
  } finally {
    signal?.removeEventListener("abort", wake);
    unwatch();
  }
}
