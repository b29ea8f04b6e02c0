import { Host } from "./host.ts";
import { Membership } from "./ports/cluster.ts";
import type { World } from "./world.ts";

const DAY_MS = 24 * 3_600_000;

/** Keeps the scenario's processes running, as a supervisor would, and brings misfortune on them. */
export class Fleet {
  readonly hosts: Host[] = [];
  readonly #world: World;
  readonly #membership?: Membership;
  readonly #waiting: (() => void)[] = [];

  constructor(world: World) {
    this.#world = world;
    this.#membership = world.scenario.deployment === "cluster" ? new Membership(world) : undefined;
    for (let place = 0; place < world.scenario.nodes; place++) this.#launch(place);
  }

  /** Whichever a load balancer picks. It may be frozen, cut off or closing. */
  pick(): Host | undefined {
    const listening = this.hosts.filter(({ state }) => state === "up" || state === "closing");
    return listening.length > 0 ? this.#world.random.pick(listening) : undefined;
  }

  onceUp(connect: () => void): void {
    this.#waiting.push(connect);
  }

  upheave(): void {
    const { random } = this.#world;
    const host = this.pick();
    if (!host || host.isFrozen) return;
    const ms = random.pick([20, 300, 2500]);
    const several = this.#membership ? 1 : 0;
    const upheavals = {
      kill: () => host.die("is killed"),
      close: () => host.state === "up" && void host.close(),
      fillDisk: () => this.#fillDisk(ms),
      freeze: () => {
        host.freeze(ms);
        if (ms > 1000) host.cluster?.loseLease({ othersKnowMs: 1000, knowsMs: ms + random.pick([-1, 5]) });
      },
      cutOff: () => host.cutOff(ms),
      restartDatabase: () => {
        for (const each of this.hosts) each.cutOff(ms);
      },
    };
    const weights = { kill: 3, close: 3, fillDisk: 1, freeze: 1 + 2 * several };
    upheavals[random.weighted({ ...weights, cutOff: 3 * several, restartDatabase: several })]();
  }

  #launch(place: number): void {
    const { random, timeline } = this.#world;
    const host = new Host(this.#world, this.#membership);
    this.hosts[place] = host;
    host.mourners.add(() => {
      const downMs = !this.#membership && random.chance(0.05) ? DAY_MS + 1 : random.pick([50, 100, 1000]);
      timeline.after(downMs, () => this.#launch(place));
    });
    void host.start().then(() => {
      for (const connect of this.#waiting.splice(0)) connect();
    });
  }

  #fillDisk(ms: number): void {
    const world = this.#world;
    world.trace?.("disk", `is full for ${ms} ms`);
    world.isDiskFull = true;
    world.timeline.after(ms, () => (world.isDiskFull = false));
  }
}
