import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import type { Caller } from "../engine/access.ts";
import { type RequestFrame, type ResponseFrame, toWireError } from "../protocol/frames.ts";
import type { ChatFeed } from "./chat-feed.ts";
import { encodeEvent } from "./encode.ts";
import { CLOSE, greet, helloTo } from "./handshake.ts";
import { callMethod } from "./methods.ts";
import type { Context } from "./openclaw/methods.ts";
import type { Settings } from "./options.ts";
import { Outlet } from "./outlet.ts";
import { readRequest, refusalOf, salvageId } from "./requests.ts";
import type { Authenticate } from "./tokens.ts";
import { Watches } from "./watches.ts";

export interface Hub {
  settings: Settings;
  authenticate: Authenticate;
  feed: ChatFeed;
}

interface Admitted extends Context {
  caller: Caller;
  watches: Watches;
  leaveAudience(): void;
}

/** Their replies can be large, so they take turns, and each waits until the client has read the last. */
const BULKY = new Set([
  "attachments.get",
  "chat.history",
  "inputs.list",
  "sessions.history",
  "sessions.watch",
]);
/** What a request in progress is taken to cost, beyond its own bytes. */
const REQUEST_BYTES = 4096;
const LONGEST_FRAME_HEADER = 14;
/** How long a client has to answer a close. */
export const GOODBYE_MS = 1000;

/** One client's WebSocket. */
export class Peer {
  private readonly ws: WebSocket;
  private readonly address: string | undefined;
  private readonly hub: Hub;
  private readonly outlet: Outlet;
  private admitted: Admitted | undefined;
  /** Ends a handshake or a goodbye that takes too long. */
  private deadline: NodeJS.Timeout;
  private bulkyTurn: Promise<void> = Promise.resolve();
  private bytesInProgress = 0;

  constructor(ws: WebSocket, socket: Socket, hub: Hub) {
    const { limits, timing, log } = hub.settings;
    this.ws = ws;
    this.address = socket.remoteAddress;
    this.hub = hub;
    this.outlet = new Outlet(socket, limits.maxBufferedBytes, () => {
      log.warn(
        { caller: this.admitted?.caller.id },
        "dropped a client that is limits.maxBufferedBytes behind",
      );
      ws.terminate();
    });
    this.deadline = setTimeout(
      () => this.close(CLOSE.policy, "handshake timeout"),
      timing.handshakeTimeoutMs,
    );

    ws.on("message", (data) => this.receive(data.toString()));
    // `ws` has already answered a malformed or oversized frame with the right close code.
    ws.on("error", () => {});
    ws.on("close", () => this.closed());
    this.limitStranger(socket);
    this.send(encodeEvent("connect.challenge", { nonce: crypto.randomUUID(), ts: Date.now() }));
  }

  send(frame: Buffer): void {
    if (this.isOpen && this.outlet.admit(frame.length)) this.ws.send(frame, { binary: false });
  }

  /** For what every authenticated client gets. */
  announce(frame: Buffer): void {
    if (this.admitted) this.send(frame);
  }

  close(code: number, reason: string): void {
    if (!this.isOpen) return;
    this.ws.close(code, reason);
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => this.ws.terminate(), GOODBYE_MS);
  }

  private get isOpen(): boolean {
    return this.ws.readyState === this.ws.OPEN;
  }

  /** `ws` has one size limit for a socket's whole life, so a stranger's bytes are counted as they arrive. */
  private limitStranger(socket: Socket): void {
    let bytes = 0;
    const count = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (this.admitted) socket.off("data", count);
      else if (bytes > this.hub.settings.limits.maxPreAuthFrameBytes + LONGEST_FRAME_HEADER) this.cutOff();
    };
    socket.on("data", count);
  }

  private cutOff(): void {
    this.close(CLOSE.tooBig, "larger than limits.maxPreAuthFrameBytes");
    this.ws.pause();
  }

  private receive(text: string): void {
    if (!this.isOpen) return;
    if (!this.admitted && Buffer.byteLength(text) > this.hub.settings.limits.maxPreAuthFrameBytes) {
      this.cutOff();
      return;
    }
    try {
      const request = readRequest(text);
      if (this.admitted) void this.serve(request, this.admitted, text.length + REQUEST_BYTES);
      else this.handshake(request);
    } catch (error) {
      this.refuse(salvageId(text), error);
      if (!this.admitted) this.close(CLOSE.policy, "invalid handshake");
    }
  }

  private handshake(request: RequestFrame): void {
    const { settings, authenticate, feed } = this.hub;
    const greeting = greet(request, authenticate, this.address);
    if ("error" in greeting) {
      this.respond({ type: "res", id: request.id, ok: false, error: greeting.error });
      this.close(greeting.closeCode, greeting.error.details?.code ?? "refused");
      return;
    }
    clearTimeout(this.deadline);
    const { caller, native, groups } = greeting;
    const connection = settings.service.connect(caller);
    const send = (frame: Buffer): void => this.send(frame);
    const leaveAudience = feed.audience.join({ caller, groups, send });
    this.admitted = {
      caller,
      connection,
      feed,
      native,
      watches: new Watches(connection, send),
      leaveAudience,
    };
    this.respond({ type: "res", id: request.id, ok: true, payload: helloTo(caller, settings) });
  }

  /** A client that asks faster than it is answered is not read from until the answers catch up. */
  private async serve(request: RequestFrame, admitted: Admitted, bytes: number): Promise<void> {
    const { maxPayload } = this.hub.settings;
    this.bytesInProgress += bytes;
    if (this.bytesInProgress > maxPayload) this.ws.pause();

    const turn = BULKY.has(request.method) ? this.bulkyTurn : undefined;
    const answered = this.answer(request, admitted, turn);
    if (turn) this.bulkyTurn = Promise.all([turn, answered]).then(() => this.outlet.drained());
    await answered;

    this.bytesInProgress -= bytes;
    if (this.ws.isPaused && this.bytesInProgress <= maxPayload) this.ws.resume();
  }

  private async answer(request: RequestFrame, admitted: Admitted, turn?: Promise<void>): Promise<void> {
    try {
      const payload = await this.dispatch(request, admitted, turn);
      this.respond({ type: "res", id: request.id, ok: true, payload });
    } catch (error) {
      this.refuse(request.id, error);
    }
  }

  private async dispatch(request: RequestFrame, admitted: Admitted, turn?: Promise<void>): Promise<unknown> {
    const { method, params = {} } = request;
    if (method === "sessions.watch") return admitted.watches.add(params, turn);
    if (method === "sessions.unwatch") return admitted.watches.remove(params);
    if (turn) await turn;
    return this.isOpen ? callMethod(method, params, admitted) : undefined;
  }

  private refuse(id: string, error: unknown): void {
    this.respond({ type: "res", id, ok: false, error: toWireError(refusalOf(error, this.hub.settings.log)) });
  }

  private respond(frame: ResponseFrame): void {
    this.send(Buffer.from(JSON.stringify(frame)));
  }

  private closed(): void {
    clearTimeout(this.deadline);
    this.admitted?.watches.close();
    this.admitted?.leaveAudience();
  }
}
