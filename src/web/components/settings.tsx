import type { JSX } from "preact";
import { signOut } from "../state/address.ts";
import { THEMES, theme } from "../state/display.ts";
import { IconButton } from "./icon.tsx";

export function Settings(): JSX.Element {
  return (
    <footer>
      <fieldset class="themes" aria-label="Theme">
        {THEMES.map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={theme.value === name}
            onClick={() => (theme.value = name)}
          >
            {name}
          </button>
        ))}
      </fieldset>
      <IconButton icon="out" label="Sign out" onClick={signOut} />
    </footer>
  );
}
