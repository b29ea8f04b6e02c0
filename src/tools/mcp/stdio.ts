import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import type { McpStdioServer } from "../options.ts";
import { GRACE_MS, signalGroup, WATCHER } from "../shell/group.ts";
import { settlesWithin } from "../waiting.ts";

const EXIT_BY_ITSELF_MS = 250;
const KEPT_STDERR = 4096;

/**
 * MCP over stdio, with the server in a watched process group. The SDK's own transport signals only its
 * direct child, which leaves behind a server that was started through `npx` or a script.
 */
export class GroupTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onerror?: (error: Error) => void;
  onclose?: () => void;
  /** The end of the server's stderr, which usually says why it stopped. */
  lastWords = "";

  readonly #server: McpStdioServer;
  readonly #incoming = new ReadBuffer();
  #child: ChildProcess | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #drained: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  constructor(server: McpStdioServer) {
    this.#server = server;
  }

  async start(): Promise<void> {
    const { command, args = [], env, cwd } = this.#server;
    if (cwd && !existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
    const child = spawn("/bin/sh", ["-c", `${WATCHER} exec "$@" 3>&-`, "sh", command, ...args], {
      cwd,
      env: { ...getDefaultEnvironment(), ...env },
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    this.#child = child;
    this.#exited = new Promise((resolve) => child.once("exit", resolve));
    this.#drained = new Promise((resolve) => child.once("close", resolve));
    void this.#exited.then(() => this.close());
    await once(child, "spawn");

    for (const stream of child.stdio) stream?.on("error", (error) => this.onerror?.(error));
    child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.lastWords = (this.lastWords + text).slice(-KEPT_STDERR);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    // A server that has gone fails its requests through `onclose`, once its last words are in.
    this.#child?.stdin?.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  /** The order that MCP asks for: close its input, then TERM, then KILL. */
  async #stop(): Promise<void> {
    const child = this.#child;
    if (child?.pid) {
      child.stdin?.end();
      await settlesWithin(this.#exited, EXIT_BY_ITSELF_MS);
      signalGroup(child.pid, "SIGTERM");
      await settlesWithin(this.#exited, GRACE_MS);
      signalGroup(child.pid, "SIGKILL");
      await settlesWithin(this.#drained, EXIT_BY_ITSELF_MS);
      for (const stream of child.stdio) stream?.destroy();
    }
    this.onclose?.();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#incoming.append(chunk);
    } catch {
      this.lastWords = "it sent a message that is too large";
      void this.close();
      return;
    }
    for (;;) {
      try {
        const message = this.#incoming.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (cause) {
        this.onerror?.(new Error("The server wrote a line that is not MCP.", { cause }));
      }
    }
  }
}
