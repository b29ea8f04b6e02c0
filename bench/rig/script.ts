/** A message tells the loopback model what to do, so that every contestant can be given the same one. */
export interface Script {
  /** The model reports when a request first carries this. */
  mark?: string;
  /** The model reports when it sends the end of the reply. */
  endMark?: string;
  /** The reply is this many times `CHUNK`. One by default. */
  chunks?: number;
  /** The pause after each chunk. */
  everyMs?: number;
  /** Said in place of the chunks. */
  say?: string;
  /** A shell command, run with whichever tool the contestant has for it. */
  command?: string;
  /** The same tool call `count` times in one reply, in each of `steps` replies. */
  call?: { name: string; args: object; count?: number; steps?: number };
}

export const CHUNK = "Steady as she go";
/** The usual work: an instant reply of about 200 tokens. */
export const USUAL_REPLY = { chunks: 50 } satisfies Script;

const PATTERN = /\bscript_([\w-]+)/g;

/** As one word, which no contestant escapes or takes for markup. */
export function scripted(script: Script): string {
  return `Carry on. script_${Buffer.from(JSON.stringify(script)).toString("base64url")}`;
}

export function scriptsIn(text: string): Script[] {
  return Array.from(text.matchAll(PATTERN), ([, code = ""]) =>
    JSON.parse(Buffer.from(code, "base64url").toString()),
  );
}

export function streamFor(ms: number, everyMs = 200): Script {
  return { chunks: ms / everyMs, everyMs };
}
