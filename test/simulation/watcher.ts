import { LOCAL_USER } from "../../src/engine/access.ts";
import type { Delta, SessionEvent, Update } from "../../src/protocol/events.ts";
import { isOpen, type Receipt } from "../../src/protocol/receipt.ts";
import { CoxswainError } from "../../src/protocol/refusal.ts";
import type { Fleet } from "./fleet.ts";
import type { SessionLog } from "./history.ts";
import type { World } from "./world.ts";

const RECONNECT_MS = 700;

/** A client that follows one session, and carries on from its last version when it loses its connection. */
export class Watcher {
  readonly #world: World;
  readonly #fleet: Fleet;
  readonly #log: SessionLog;
  readonly #receipts = new Map<string, Receipt>();
  #version: number | undefined;
  #lastSeq = 0;
  #hangUp: (() => void) | undefined;

  constructor(world: World, fleet: Fleet, sessionKey: string) {
    this.#world = world;
    this.#fleet = fleet;
    this.#log = world.history.log(sessionKey);
    this.#connect();
  }

  loseConnection = (): void => {
    if (!this.#hangUp) return;
    this.#hangUp();
    this.#hangUp = undefined;
    this.#reconnectLater();
  };

  checkCaughtUp(): void {
    const { version, entries, inputs } = this.#log;
    if (this.#version !== version || this.#lastSeq !== entries.length) {
      this.#fail(`is at v${this.#version} and entry ${this.#lastSeq}, not v${version} and ${entries.length}`);
    }
    for (const [id, receipt] of this.#receipts) {
      const stored = inputs.get(id)?.receipt;
      if (isOpen(receipt) || receipt.state !== stored?.state)
        this.#fail(`still has ${id} as ${receipt.state}`);
    }
  }

  #reconnectLater(): void {
    this.#world.timeline.after(this.#world.random.between(1, RECONNECT_MS), () => this.#connect());
  }

  #connect(): void {
    const host = this.#fleet.pick();
    // With no process up it waits for one, which may be a day away.
    if (!host) return void this.#fleet.onceUp(() => this.#connect());
    const streamed = new Map<string, number>();
    let isConnected = true;
    let unwatch: (() => void) | undefined;
    host.mourners.add(this.loseConnection);
    this.#hangUp = () => {
      isConnected = false;
      host.mourners.delete(this.loseConnection);
      host.later(0, () => unwatch?.());
    };

    const hear = (event: SessionEvent) => {
      if (isConnected && event.type === "update") this.#update(event);
      if (isConnected && event.type === "delta") this.#delta(event, streamed);
    };
    host.later(0, async () => {
      this.#world.trace?.("watcher", `follows ${this.#log.key} on ${host.name} from v${this.#version}`);
      try {
        unwatch = await host.service.connect(LOCAL_USER).watch(this.#log.key, hear, this.#version);
        if (!isConnected) unwatch();
      } catch (error) {
        if (!(error instanceof CoxswainError)) throw error;
        if (isConnected) this.loseConnection();
      }
    });
  }

  #update({ snapshot, since, version, entries, receipts }: Update): void {
    const log = this.#log;
    if (version > log.version) this.#fail(`was shown v${version} before it was stored`);
    if (version < (this.#version ?? 0)) this.#fail(`was taken back from v${this.#version} to v${version}`);
    if (snapshot) {
      this.#receipts.clear();
      this.#lastSeq = (entries[0]?.seq ?? 1) - 1;
    } else if (since !== this.#version) {
      this.#fail(`was at v${this.#version}, and was sent what came after v${since}`);
    }
    for (const { seq } of entries) {
      if (seq !== ++this.#lastSeq) this.#fail(`was sent entry ${seq} in place of ${this.#lastSeq}`);
    }
    for (const receipt of receipts) this.#receipts.set(receipt.id, receipt);
    const missed = log.where(({ id }, { acceptedIn }) => {
      return !snapshot && acceptedIn > since && acceptedIn <= version && !this.#receipts.has(id);
    });
    for (const { receipt } of missed) this.#fail(`was never shown ${receipt.id}`);
    this.#version = version;
  }

  /** Deltas may be lost between nodes, but never repeated. */
  #delta({ attempt, stream, offset, text }: Delta, streamed: Map<string, number>): void {
    const name = `${stream} ${attempt}`;
    if (offset < (streamed.get(name) ?? 0)) this.#fail(`was sent "${text}" twice`);
    streamed.set(name, offset + text.length);
  }

  #fail(what: string): void {
    this.#world.fail("watchers", `a watcher of ${this.#log.key} ${what}`);
  }
}
