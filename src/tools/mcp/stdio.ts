import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import type { McpStdioServer } from "../options.ts";
import { Program } from "../shell/program.ts";

/**
 * MCP over stdio, with the server in a watched process group. The SDK's own transport signals only its
 * direct child, which leaves behind a server that was started through `npx` or a script.
 */
export class GroupTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onerror?: (error: Error) => void;
  onclose?: () => void;

  readonly #server: McpStdioServer;
  readonly #incoming = new ReadBuffer();
  #starting: Promise<Program> | undefined;
  #program: Program | undefined;
  #closing: Promise<void> | undefined;
  #fault: string | undefined;

  constructor(server: McpStdioServer) {
    this.#server = server;
  }

  /** Why the server stopped, as far as it said. */
  get lastWords(): string {
    return this.#fault ?? this.#program?.lastWords ?? "";
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#server;
    this.#starting = Program.start({ command, args, cwd, env: { ...getDefaultEnvironment(), ...env } });
    this.#program = await this.#starting;
    this.#program.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    void this.#program.exited.then(() => this.close());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    // A server that has gone fails its requests through `onclose`, once its last words are in.
    this.#program?.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #stop(): Promise<void> {
    const program = await this.#starting?.catch(() => undefined);
    await program?.stop();
    this.onclose?.();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#incoming.append(chunk);
    } catch {
      this.#fault = "it sent a message that is too large";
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
