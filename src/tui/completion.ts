import {
  type AutocompleteItem,
  type AutocompleteProvider,
  type AutocompleteSuggestions,
  CombinedAutocompleteProvider,
} from "@earendil-works/pi-tui";
import { completions } from "../client/view.ts";
import { LOCAL_COMMANDS } from "./keys.ts";
import { neutralize } from "./neutralize.ts";

const MENTION_AT_END = /(?<=^|\s)@("[^"]*|\S*)$/;

/** Completes commands, `@path` as it is typed, and any path on Tab. */
export function completionProvider(folder: string): AutocompleteProvider {
  const paths = new CombinedAutocompleteProvider([], folder);
  return {
    async getSuggestions(lines, line, column, { signal, force }) {
      const before = lines[line]?.slice(0, column) ?? "";
      const commands = line === 0 ? commandItems(before) : [];
      if (commands.length > 0) return { items: commands, prefix: before };

      const mention = MENTION_AT_END.exec(before)?.[1];
      if (mention === undefined && !force) return null;
      const typed = mention ?? before;
      return printable(await paths.getSuggestions([typed], 0, typed.length, { signal, force: true }));
    },

    applyCompletion(lines, line, column, { value }, prefix) {
      const text = lines[line] ?? "";
      const start = text.slice(0, column - prefix.length) + value;
      const rest = text.slice(column).replace(value.endsWith('"') ? /^"/ : "", "");
      // The cursor stays inside a quoted folder's quotes, to go on from there.
      const cursorCol = start.length - (value.endsWith('/"') ? 1 : 0);
      return { lines: lines.with(line, start + rest), cursorLine: line, cursorCol };
    },
  };
}

function commandItems(typed: string): AutocompleteItem[] {
  const local = Object.entries(LOCAL_COMMANDS)
    .map(([name, does]) => ({ text: `/${name} `, label: `/${name}`, does }))
    .filter(({ label }) => typed.startsWith("/") && label.startsWith(typed.toLowerCase()));
  return [...completions(typed), ...local].map(({ text, label, does }) => ({
    value: text,
    label,
    description: does,
  }));
}

/** A file's name can hold an escape sequence. */
function printable(found: AutocompleteSuggestions | null): AutocompleteSuggestions | null {
  const items =
    found?.items.filter(({ value }) => neutralize(value) === value && !/[\t\n]/.test(value)) ?? [];
  return found && items.length > 0 ? { ...found, items } : null;
}
