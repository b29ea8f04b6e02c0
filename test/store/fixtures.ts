import { newState } from "../../src/core/state.ts";
import type { Commit } from "../../src/engine/ports/store.ts";

const sender = { id: "local", role: "owner", canApprove: true };
const handling = { mode: "steer", urgency: "next" };

export const range = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, index) => from + index);

export function commitOf(
  key: string,
  version: number,
  { session, ...parts }: Record<string, object | number | boolean> = {},
) {
  return {
    version,
    session: { ...newState(key, "uid", "/work").session, updatedAt: version, ...(session as object) },
    unfinished: false,
    waiting: 0,
    receipts: [],
    entries: [],
    posts: [],
    blobs: [],
    ...parts,
  } as Commit;
}

export function receipt(number: number, more: object = {}) {
  const text = `text ${number}`;
  const fixed = {
    kind: "message",
    state: "waiting",
    sender,
    asked: handling,
    handling,
    digest: "d",
    acceptedAt: 1,
  };
  return { id: `input-${number}`, number, rank: number, text, ...fixed, ...more };
}

export const notice = (seq: number, text = `entry ${seq}`) => ({
  type: "notice",
  level: "info",
  text,
  seq,
  at: 1,
});

export function inputEntry(seq: number, inputId: string) {
  return { type: "input", inputId, kind: "message", sender, step: 1, midRun: false, text: "", seq, at: 1 };
}

export function post(sessionKey: string, text: string, channel = "telegram") {
  return { sessionKey, route: { channel, chat: "1" }, body: { kind: "notice", text } };
}

/** A commit with something for every table. */
export function fullCommit(key: string, version: number, text = `text of ${key}`) {
  return commitOf(key, version, {
    session: { label: text },
    unfinished: true,
    waiting: 1,
    receipts: [receipt(version, { text })],
    entries: [notice(version, text)],
    posts: [post(key, text)],
    blobs: [{ id: `blob-${version}`, bytes: new Uint8Array(Buffer.from(text)) }],
  });
}
