import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { gate, type MockReply, type MockRequest } from "../support/mock-provider.ts";
import type { Api } from "./api.ts";

/**
 * A run that is certain to be cut off: the model is replying, and a job that ignores SIGTERM is
 * running. Nobody sends it anything afterwards.
 */
export class Witness {
  readonly key: string;
  readonly #pipe: string;
  readonly #replying = gate();
  readonly #resuming = gate();
  #resumed: MockRequest | undefined;
  #jobEnded: Promise<unknown> | undefined;
  #requests = 0;

  constructor(key: string, workspace: string) {
    this.key = key;
    this.#pipe = join(workspace, key);
  }

  reply(request: MockRequest): MockReply {
    const command = `trap '' TERM; exec 4> ${this.key}; sleep 120`;
    if (++this.#requests === 1) return { call: "exec", args: { command, background: true } };
    if (this.#requests === 2) return ["Half", this.#replying];
    this.#resumed ??= request;
    void this.#resuming.pass();
    return "Done.";
  }

  /** The job holds a named pipe open, which closes only when the last of its processes has gone. */
  async begin(api: Api): Promise<void> {
    execFileSync("mkfifo", [this.#pipe]);
    assert.ok((await api.send(this.key, "begin", this.key)).ok);
    await this.#replying.reached;
    const pipe = createReadStream(this.#pipe).resume();
    this.#jobEnded = once(pipe, "close");
    await once(pipe, "open");
  }

  /** Resolves to when the model was asked again. */
  async resumed(): Promise<number> {
    await this.#resuming.reached;
    assert.match(this.#resumed.lastUserText, /Job j1 .* has ended[\s\S]*Coxswain restarted/);
    await this.#jobEnded;
    return this.#resumed.receivedAt;
  }
}
