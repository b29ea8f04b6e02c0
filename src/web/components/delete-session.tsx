import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import type { SessionProps } from "../state/open-session.ts";
import { refreshes } from "../state/sessions.ts";
import { IconButton } from "./icon.tsx";
import { Sheet } from "./sheet.tsx";

export function DeleteSession({ session, name }: SessionProps & { name: string }): JSX.Element | null {
  const asking = useSignal(false);
  if (!session.status.value?.lastSeq) return null;
  const remove = async (): Promise<void> => {
    asking.value = false;
    if (await session.attempt(session.api.delete())) refreshes.value++;
  };
  return (
    <>
      <IconButton icon="trash" label="Delete session" onClick={() => (asking.value = true)} />
      {asking.value && (
        <Sheet title={`Delete ${name}?`} side="centre" onClose={() => (asking.value = false)}>
          <div class="confirm">
            <p>Its whole history goes, for everyone, and cannot be brought back.</p>
            <button type="button" class="danger" onClick={remove}>
              Delete
            </button>
          </div>
        </Sheet>
      )}
    </>
  );
}
