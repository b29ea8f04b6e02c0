import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Client } from "../../client/client.ts";
import type { Results, SessionSummary } from "../../protocol/api.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { refreshes } from "./sessions.ts";

const PAGE_SESSIONS = 100;

interface SessionList {
  sessions: SessionSummary[];
  error?: string;
  more?: () => void;
}

/** Only the first page is refreshed: a session that changes moves into it. */
export function useSessionList(client: Client, revision: unknown): SessionList {
  const latest = useSignal<Results["sessions.list"]>({ sessions: [] });
  const older = useSignal<Results["sessions.list"] | undefined>(undefined);
  const error = useSignal<string | undefined>(undefined);
  const load = async (after?: string): Promise<void> => {
    try {
      const page = await client.sessions({ after, limit: PAGE_SESSIONS });
      const held = (older.value ?? latest.value).sessions;
      if (after) older.value = { ...page, sessions: [...held, ...page.sessions] };
      else latest.value = page;
      error.value = undefined;
    } catch (cause) {
      error.value = messageOf(cause);
    }
  };
  useEffect(() => void load(), [refreshes.value, revision]);

  const fresh = new Set(latest.value.sessions.map(({ sessionKey }) => sessionKey));
  const rest = older.value?.sessions.filter(({ sessionKey }) => !fresh.has(sessionKey)) ?? [];
  const { next } = older.value ?? latest.value;
  return {
    sessions: [...latest.value.sessions, ...rest],
    error: error.value,
    more: next ? () => load(next) : undefined,
  };
}
