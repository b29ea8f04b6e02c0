import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { contextLabel, modelLabel, sessionName } from "../../client/view.ts";
import { addressOf } from "../state/address.ts";
import { fitsActivity, fitsSessions } from "../state/display.ts";
import { activityDocked, sheet } from "../state/layout.ts";
import type { SessionProps } from "../state/open-session.ts";
import { nameOf } from "../state/sessions.ts";
import { DeleteSession } from "./delete-session.tsx";
import { IconButton } from "./icon.tsx";

export function Header({ session }: SessionProps): JSX.Element {
  const status = session.status.value;
  const name = nameOf(session.api.key, status);
  const state = status?.approvals.length ? "Approval needed · " : status?.run ? "● " : "";
  useEffect(() => {
    document.title = `${state}${name} · Coxswain`;
  }, [state, name]);

  const toggleActivity = (): void => {
    if (fitsActivity.value) activityDocked.value = !activityDocked.value;
    else sheet.value = "activity";
  };
  return (
    <header class="header">
      {!fitsSessions.value && (
        <IconButton icon="menu" label="Sessions" onClick={() => (sheet.value = "sessions")} />
      )}
      {status?.parent && (
        <a class="parent clip" href={addressOf(status.parent)} title="The parent session">
          {sessionName(status.parent)}
        </a>
      )}
      <h1 class="clip">{name}</h1>
      {status && (
        <p class="model faint">
          <span class="clip">{modelLabel(status)}</span>
          {status.context.window && (
            <meter
              value={status.context.tokens}
              max={status.context.window}
              aria-label="Context used"
              title={contextLabel(status)}
            />
          )}
        </p>
      )}
      <DeleteSession session={session} name={name} />
      <IconButton icon="help" label="Help" onClick={() => (sheet.value = "help")} />
      <IconButton
        icon="activity"
        label="Activity"
        expanded={fitsActivity.value ? activityDocked.value : undefined}
        onClick={toggleActivity}
      />
    </header>
  );
}
