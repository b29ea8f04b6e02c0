/**
 * Arguments that the shell can only hand to the program: plain words, file patterns, and quoted text
 * with nothing in it to expand. Whatever this does not know is refused, so it needs no list of dangers.
 */
const PLAIN_ARGUMENTS = /^(?:[\p{L}\p{M}\p{N} _@%+=:,./*?~^-]|'[^'\p{Cc}]*'|"[^"$`\\\p{Cc}]*")*$/u;

/** An entry covers exactly its own text. One that ends in ` *` also covers further plain arguments. */
export function isAllowed(command: string, entries: readonly string[]): boolean {
  const text = command.replace(/^ +/, "");
  return entries.some((raw) => {
    const entry = raw.trim();
    if (!entry.endsWith(" *")) return text.startsWith(entry) && /^[ \n]*$/.test(text.slice(entry.length));
    const start = entry.slice(0, -1);
    return `${text} `.startsWith(start) && PLAIN_ARGUMENTS.test(text.slice(start.length));
  });
}
