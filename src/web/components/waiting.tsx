import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { senderLabel, type WaitingInput } from "../../client/view.ts";
import type { Receipt } from "../../protocol/receipt.ts";
import { isComposing } from "./composer-keys.ts";
import { Icon, IconButton } from "./icon.tsx";
import type { SessionProps } from "./transcript.tsx";

const SHOWN_AT_FIRST = 30;

export function Waiting({ session }: SessionProps): JSX.Element | null {
  const showAll = useSignal(false);
  const waiting = session.waiting.value;
  if (waiting.length === 0) return null;
  const shown = showAll.value ? waiting : waiting.slice(0, SHOWN_AT_FIRST);
  return (
    <ol class="tray" aria-label="Waiting inputs">
      {shown.map((input) => (
        <Item
          key={input.receipt.id}
          input={input}
          last={input.position === waiting.length}
          session={session}
        />
      ))}
      {shown.length < waiting.length && (
        <li>
          <button type="button" class="quiet" onClick={() => (showAll.value = true)}>
            Show all {waiting.length}
          </button>
        </li>
      )}
    </ol>
  );
}

/** An input in a line. */
export function previewOf(text: string, fileNames: readonly string[] = []): string {
  return [text.slice(0, 300), ...fileNames.map((name) => `[${name}]`)].join(" ").trim();
}

function Item({ input, last, session }: SessionProps & { input: WaitingInput; last: boolean }): JSX.Element {
  const { receipt, position, label, editable } = input;
  const { id, kind, text, attachments = [], sender } = receipt;
  const { api, draft } = session;
  const editing = useSignal(false);
  const move = (to: number): Promise<boolean> => session.attempt(api.move(id, to));
  // The button goes with its row, so the focus needs somewhere to go.
  const remove = (action: Promise<unknown>): Promise<void> =>
    session.attempt(action).then(() => draft.summonUnlessTouch());

  if (editing.value)
    return <Editor receipt={receipt} session={session} onDone={() => (editing.value = false)} />;
  return (
    <li>
      <span class="position">{position}</span>
      <div class="tray-text">
        <p class="clip">
          {(sender.name || kind !== "message") && <b>{senderLabel(receipt)}: </b>}
          {previewOf(
            text,
            attachments.map(({ name }) => name),
          )}
        </p>
        <p class="receipt">{label}</p>
      </div>
      {editable && kind === "message" && (
        <div class="actions">
          <button type="button" class="quiet steer" onClick={() => remove(api.promote(id))}>
            <Icon name="steer" /> Steer now
          </button>
          <IconButton
            icon="up"
            label="Move up"
            unavailable={position === 1}
            onClick={() => move(position - 1)}
          />
          <IconButton icon="down" label="Move down" unavailable={last} onClick={() => move(position + 1)} />
          <IconButton icon="edit" label="Edit" onClick={() => (editing.value = true)} />
          <IconButton icon="close" label="Withdraw" onClick={() => remove(api.withdraw(id))} />
        </div>
      )}
    </li>
  );
}

/** The queue does not wait for an edit. If the input leaves first, the new words go to the composer. */
function Editor({
  receipt,
  session,
  onDone,
}: SessionProps & { receipt: Receipt; onDone(): void }): JSX.Element {
  const field = useRef<HTMLTextAreaElement>(null);
  const text = useSignal(receipt.text);
  const settled = useRef(false);

  useLayoutEffect(() => {
    field.current?.focus();
    return () => {
      if (settled.current || text.value === receipt.text) return;
      session.draft.restore(text.value);
      session.error.value =
        "That message left the queue before your edit was saved. The edit is in the composer.";
    };
  }, []);

  const close = (): void => {
    settled.current = true;
    onDone();
    session.draft.summonUnlessTouch();
  };
  const save = async (): Promise<void> => {
    settled.current = true;
    if (await session.attempt(session.api.edit(receipt.id, text.value))) close();
    else if (field.current) settled.current = false;
    else session.draft.restore(text.value);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (isComposing(event)) return;
    if (event.key === "Escape") close();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    void save();
  };

  return (
    <li class="editing">
      <textarea
        ref={field}
        aria-label="Edit the waiting input"
        value={text.value}
        onInput={({ currentTarget }) => (text.value = currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="actions">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="button" class="primary" onClick={save}>
          Save
        </button>
      </div>
    </li>
  );
}
