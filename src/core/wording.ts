/** Text on one line, and no longer than `length`. */
export function excerpt(text: string, length: number): string {
  const start = text
    .slice(0, length * 4)
    .replace(/\s+/g, " ")
    .trim();
  if (start.length <= length && text.length <= length * 4) return start;
  // Never end on half of a surrogate pair.
  return `${start.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

export function withOutput(text: string, output: string): string {
  return output.trim() === "" ? `${text}\nNo output so far.` : `${text}\nOutput so far:\n${output}`;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;
}
