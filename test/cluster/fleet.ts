/** Real gateways on one database and one workspace, with a mock model. */
import { join } from "node:path";
import { connectRemote } from "../../src/client/remote.ts";
import { newUser } from "../support/cli.ts";
import { type MockOptions, startMockProvider } from "../support/mock-provider.ts";

const TOKEN = "a-token-that-every-node-takes";

export type Fleet = Awaited<ReturnType<typeof openFleet>>;
export type Node = Awaited<ReturnType<Fleet["add"]>>;

interface FleetOptions {
  store: object;
  agents?: object;
  tools?: object;
  mock?: MockOptions;
}

export async function openFleet({
  store,
  agents,
  tools = { exec: { mode: "full" } },
  ...options
}: FleetOptions) {
  const mock = await startMockProvider(options.mock);
  const config = {
    gateway: { auth: { token: TOKEN } },
    models: { providers: { mock: mock.provider() } },
    agents: { defaults: { model: "mock/m", ...agents } },
    tools,
    store,
  };
  const user = await newUser({ config });
  const started = [];

  /** Each node has a state folder of its own, as on a machine of its own. */
  async function add(name = `node-${started.length}`, args: string[] = []) {
    const index = started.push(undefined) - 1;
    const gateway = await user.gateway(["--state-dir", join(user.home, name), ...args]);
    const connection = connectRemote({ url: gateway.url, token: TOKEN });
    const get = (path: string) =>
      fetch(gateway.httpUrl + path, { headers: { authorization: `Bearer ${TOKEN}` } });
    const node = {
      ...gateway,
      name,
      connection,
      get,
      call: (method, params) => connection.call(method, params),
      send: (sessionKey: string, message: string, more: object = {}) =>
        connection.call("chat.send", { sessionKey, message, idempotencyKey: message, ...more }),
      async metric(metric: string) {
        const lines = (await (await get("/metrics")).text()).split("\n");
        return Number(lines.find((line) => line.startsWith(`coxswain_${metric} `))?.split(" ")[1] ?? 0);
      },
    };
    started[index] = node;
    // A call that the process never answers must fail, as it would behind a load balancer.
    void gateway.exited.then(() => connection.close());
    await connection.ready();
    return node;
  }

  return {
    mock,
    user,
    config,
    add,
    /** Starts nodes at the same moment, and resolves once they all know of each other. */
    async start(count: number) {
      const nodes = await Promise.all(Array.from({ length: count }, () => add()));
      for (const node of nodes)
        while ((await node.metric("nodes")) < count) await new Promise((next) => setTimeout(next, 20));
      return nodes;
    },
    async close() {
      for (const node of started) node?.child.kill("SIGCONT");
      await user.close();
      await mock.close();
    },
  };
}
