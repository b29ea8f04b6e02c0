import type { JSX, TargetedSubmitEvent } from "preact";
import { signIn, tokenOfLink } from "../state/address.ts";
import { Icon } from "./icon.tsx";

export function SignIn({ refusal }: { refusal?: string }): JSX.Element {
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const typed = String(form.get("token")).trim();
    // People paste the whole link as often as the token in it.
    signIn(tokenOfLink(typed) ?? typed, form.has("keep"));
  };
  return (
    <main class="sign-in">
      <form onSubmit={submit}>
        <span class="logo">
          <Icon name="steer" />
        </span>
        <h1>Connect to Coxswain</h1>
        <p>
          Open the link that <code>coxswain gateway</code> printed, or paste that link or its token here.
        </p>
        {refusal && (
          <p class="note note-error" role="alert">
            {refusal}
          </p>
        )}
        <label>
          Token
          <input name="token" type="password" autocomplete="current-password" required autofocus />
        </label>
        <label class="check">
          <input name="keep" type="checkbox" /> Remember on this device
        </label>
        <button type="submit" class="primary">
          Connect
        </button>
      </form>
    </main>
  );
}
