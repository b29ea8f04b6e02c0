import type { JSX } from "preact";
import { activityLabel } from "../../client/view.ts";
import { Approvals } from "./approvals.tsx";
import { Composer } from "./composer.tsx";
import { Elapsed } from "./elapsed.tsx";
import { Icon, IconButton } from "./icon.tsx";
import { Recallable, UnsentMessages } from "./returned.tsx";
import type { SessionProps } from "./transcript.tsx";
import { Waiting } from "./waiting.tsx";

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

function WorkBar({ session }: SessionProps): JSX.Element | null {
  const status = session.status.value;
  if (!status) return null;
  const { run, pause, jobs, children } = status;
  const background = [
    counted(jobs.length, "job"),
    counted(children.filter(({ state }) => state === "running").length, "sub-agent"),
  ].filter(Boolean);
  if (!run && !pause && background.length === 0) return null;

  return (
    <section class="work" aria-label="Work in progress">
      <span class={pause || run?.activity === "approval" ? "dot dot-held" : "dot dot-running"} />
      <p class="clip">
        {activityLabel(status)} {run && !pause && <Elapsed since={run.startedAt} />}
      </p>
      {background.length > 0 && (
        <button type="button" class="quiet" onClick={() => session.showRun(undefined)}>
          {background.join(", ")}
        </button>
      )}
      {pause && (
        <button type="button" class="primary" onClick={() => session.command("/resume")}>
          Resume
        </button>
      )}
      {run && !pause && <IconButton icon="pause" label="Pause" onClick={() => session.command("/pause")} />}
      <button type="button" class="quiet" onClick={() => session.attempt(session.api.stop())}>
        <Icon name="stop" /> Stop
      </button>
    </section>
  );
}

function counted(count: number, noun: string): string {
  return count === 0 ? "" : `${count} ${noun}${count === 1 ? "" : "s"}`;
}
