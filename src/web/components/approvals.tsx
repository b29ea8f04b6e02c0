import type { JSX } from "preact";
import { sessionName } from "../../client/view.ts";
import type { Approval, ApprovalAnswer } from "../../protocol/status.ts";
import { addressOf } from "../state/address.ts";
import type { SessionProps } from "../state/open-session.ts";

/** Characters that draw nothing or reorder their neighbours, and so could disguise a command. */
const UNSEEN = /([^\P{C}\n\t]|[\p{Zl}\p{Zp}])/u;

export function Approvals({ session }: SessionProps): JSX.Element {
  return (
    <>
      {session.status.value?.approvals.map((approval) => (
        <Request key={approval.id} approval={approval} session={session} />
      ))}
    </>
  );
}

function Request({ approval, session }: SessionProps & { approval: Approval }): JSX.Element {
  const { id, tool, title, sessionKey, expiresAt } = approval;
  const lines = title.split("\n").length;
  const deadline = new Date(expiresAt).toLocaleTimeString([], { timeStyle: "short" });
  const answer = async (choice: ApprovalAnswer): Promise<void> => {
    await session.attempt(session.api.approve(id, choice));
    session.draft.summonUnlessTouch();
  };
  return (
    <section class="approval" aria-label="Approval">
      <p class="question" role="alert">
        Allow <code>{tool}</code>
        {sessionKey !== session.api.key && (
          <>
            {" "}
            for <a href={addressOf(sessionKey)}>{sessionName(sessionKey)}</a>
          </>
        )}
        ?
      </p>
      <pre>
        {title.split(UNSEEN).map((part, index) => (index % 2 ? <mark>{codePointOf(part)}</mark> : part))}
      </pre>
      <div class="actions">
        <button type="button" class="primary" onClick={() => answer("once")}>
          Allow once
        </button>
        <button type="button" title="This exact call, in this workspace" onClick={() => answer("always")}>
          Always allow
        </button>
        <button type="button" onClick={() => answer("deny")}>
          Deny
        </button>
        <span class="faint">
          {lines > 1 && `${lines} lines · `}denied at {deadline} if unanswered
        </span>
      </div>
    </section>
  );
}

function codePointOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}
