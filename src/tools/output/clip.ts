/** The start of `text`, in whole characters, within `maxBytes` of UTF-8. */
export function firstBytes(text: string, maxBytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  return text.slice(0, read);
}

/** The end of `text`, in whole characters, within `maxBytes` of UTF-8. */
export function lastBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text.slice(Math.max(0, text.length - maxBytes - 1)));
  let start = Math.max(0, bytes.length - maxBytes);
  while (isContinuation(bytes[start])) start++;
  return bytes.toString("utf8", start);
}

function isContinuation(byte = 0): boolean {
  return (byte & 0b1100_0000) === 0b1000_0000;
}

/** What is left of `maxBytes` for content, once a note on what was left out has its room. */
export function roomWithin(maxBytes: number): number {
  return Math.max(maxBytes - 1024, Math.ceil(maxBytes / 2));
}
