import type { JSX } from "preact";
import type { SessionProps } from "../state/open-session.ts";
import { Approvals } from "./approvals.tsx";
import { Composer } from "./composer.tsx";
import { IconButton } from "./icon.tsx";
import { Recallable, UnsentMessages } from "./returned.tsx";
import { Waiting } from "./waiting.tsx";
import { WorkBar } from "./work-bar.tsx";

/** The composer, and everything that waits above it. */
export function Dock({ session }: SessionProps): JSX.Element {
  return (
    <div class="dock">
      <div class="dock-trays">
        <Approvals session={session} />
        <Recallable session={session} />
        <Waiting session={session} />
        <UnsentMessages session={session} />
      </div>
      <Refusal session={session} />
      <WorkBar session={session} />
      <Composer session={session} />
    </div>
  );
}

function Refusal({ session: { error } }: SessionProps): JSX.Element | null {
  if (!error.value) return null;
  return (
    <div class="note note-error refusal">
      <p role="alert">{error.value}</p>
      <IconButton icon="close" label="Dismiss" onClick={() => (error.value = undefined)} />
    </div>
  );
}
