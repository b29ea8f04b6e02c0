import { type Caller, LOCAL_USER } from "../../src/engine/access.ts";
import { CoxswainError } from "../../src/protocol/refusal.ts";
import { ACTIONS, type Action, command } from "./actions.ts";
import type { Fleet } from "./fleet.ts";
import type { Request } from "./history.ts";
import type { World } from "./world.ts";

const GROUP = { channel: "telegram", chat: "group" };
const THREAD = { channel: "slack", chat: "team", thread: "1" };

const CALLERS: Record<string, Caller> = {
  local: LOCAL_USER,
  token: { id: "token", role: "owner", scopes: ["read", "write"] },
  olga: { id: "olga", role: "owner", scopes: ["write", "approvals"], route: GROUP },
  omar: { id: "omar", role: "owner", scopes: ["write", "approvals"], route: THREAD },
  gus: { id: "gus", role: "guest", scopes: ["write", "approvals"], route: GROUP },
  gia: { id: "gia", role: "guest", scopes: ["write", "approvals"], route: GROUP },
};

/** The callers. They never wait for each other, and they resend what may not have arrived. */
export class People {
  readonly #world: World;
  readonly #fleet: Fleet;
  readonly #callers: Record<string, number>;
  readonly #actions: Record<string, number>;

  constructor(world: World, fleet: Fleet) {
    const weights = Object.entries(ACTIONS).map(([name, [weight]]) => [name, weight]);
    this.#world = world;
    this.#fleet = fleet;
    const { callers, actions } = world.scenario.focus;
    this.#callers = callers ?? world.random.skew({ local: 2, token: 1, olga: 2, omar: 1, gus: 2, gia: 1 });
    this.#actions =
      actions ?? world.random.skew({ ...Object.fromEntries(weights), resend: 2, reuseKey: 0.5 });
  }

  act(): void {
    const { random, history } = this.#world;
    const name = random.weighted(this.#actions);
    if (name === "resend" || name === "reuseKey") {
      const earlier = random.pick([...history.sends.values()]);
      if (earlier && name === "resend") this.#send(earlier.caller, earlier.sessionKey, earlier);
      else if (earlier?.fate === "accepted") {
        this.#send(
          earlier.caller,
          earlier.sessionKey,
          command(earlier.id, "other text", { does: "reuse-key" }),
        );
      }
      return;
    }
    const caller = CALLERS[random.weighted(this.#callers)];
    const sessionKey = this.#sessionFor(caller);
    const [, choose] = ACTIONS[name];
    this.#send(caller, sessionKey, choose(this.#world.name("m"), random, history.log(sessionKey)));
  }

  order(sessionKey: string, text: string): void {
    this.#send(LOCAL_USER, sessionKey, command(this.#world.name("m"), text));
  }

  /** A sub-agent's or a harness's session can be written to as well, mostly from a terminal or with a token. */
  #sessionFor({ route }: Caller): string {
    const { random, history, scenario } = this.#world;
    const others = [...history.logs.values()].filter(({ key, version }) => version && key.includes(":"));
    const opensOther = others.length > 0 && (scenario.focus.isOnHarness || (!route && random.chance(0.4)));
    return opensOther ? random.pick(others).key : random.pick(scenario.sessionKeys);
  }

  #send(caller: Caller, sessionKey: string, action: Action): void {
    const world = this.#world;
    const host = this.#fleet.pick();
    if (!host) return;
    const { method, params } = action;
    const { requests } = world.history.log(sessionKey);
    const request: Request = {
      ...action,
      caller,
      sessionKey,
      host,
      id: params.idempotencyKey ?? params.id ?? params.runId,
      fate: "pending",
      after: requests.filter(({ fate }) => fate === "accepted"),
      // A resend is made from the first request, and must not inherit its answer.
      receipt: undefined,
      duplicate: undefined,
    };
    requests.push(request);
    if (method === "chat.send" && !world.history.sends.has(request.id)) {
      world.history.sends.set(request.id, request);
    }
    world.trace?.(caller.id, `sends ${host.name} ${method} for ${sessionKey} ${JSON.stringify(params)}`);

    this.#deliver(request);
  }

  #deliver(request: Request): void {
    const { host, caller, sessionKey, method, params } = request;
    const lose = () => this.#settle(request, "unknown");
    host.mourners.add(lose);
    host.later(0, async () => {
      try {
        const result = await host.service.connect(caller).call(method, { sessionKey, ...params });
        if (method === "chat.send") Object.assign(request, result);
        this.#settle(request, "accepted");
      } catch (error) {
        if (!(error instanceof CoxswainError)) throw error;
        this.#settle(request, error.code === "unavailable" ? "unknown" : error.code);
      }
      host.mourners.delete(lose);
    });
  }

  #settle(request: Request, fate: Request["fate"]): void {
    const world = this.#world;
    const { caller, sessionKey, method, id } = request;
    request.fate = fate;
    world.trace?.(
      caller.id,
      `hears that ${method} ${id ?? ""} is ${fate}${request.duplicate ? " already" : ""}`,
    );
    world.reached.add(request.duplicate ? "request duplicate" : `request ${fate}`);
    world.saw("answer", { request, log: world.history.log(sessionKey) });
    if (fate === "unknown" && method === "chat.send" && world.random.chance(0.7)) {
      world.timeline.after(world.random.pick([0, 60, 1100]), () => this.#send(caller, sessionKey, request));
    }
  }
}
