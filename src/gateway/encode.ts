import type { SessionEvent } from "../protocol/events.ts";
import type { EventName, EventPayloads } from "../protocol/frames.ts";

/** Frames carry no outer `seq`, so that one set of bytes serves every client. */
export function encodeEvent<Name extends EventName>(event: Name, payload: EventPayloads[Name]): Buffer {
  return Buffer.from(JSON.stringify({ type: "event", event, payload }));
}

const encoded = new WeakMap<SessionEvent, string>();

/** The engine gives all of a session's watchers the same object, so it is serialised once. */
export function jsonOf(event: SessionEvent): string {
  const json = encoded.get(event) ?? JSON.stringify(event);
  encoded.set(event, json);
  return json;
}

export function encodeWatched(watchId: string, event: SessionEvent): Buffer {
  const payload = `{"watchId":${JSON.stringify(watchId)},${jsonOf(event).slice(1)}`;
  return Buffer.from(`{"type":"event","event":"session","payload":${payload}}`);
}
