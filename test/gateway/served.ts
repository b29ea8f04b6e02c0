/** The test rig's engine behind a real gateway on loopback. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { startGateway } from "../../src/gateway/index.ts";
import { DEFAULT_SESSION_KEY } from "../../src/protocol/api.ts";
import { startRig } from "../support/rig.ts";
import { connectSocket } from "./socket.ts";

export const KEY = DEFAULT_SESSION_KEY;
export const TOKEN = "admin-token";

/** Each token is its name and `-token`. */
const TOKENS = Object.entries({
  admin: { scopes: ["admin"] },
  reader: { scopes: ["read"] },
  writer: { scopes: ["write"] },
  approver: { scopes: ["approvals"] },
  team: { scopes: ["admin"], sessionPrefix: "team:" },
}).map(([name, rights]) => ({ name, token: `${name}-token`, ...rights }));

export async function serve({ engine, ...options } = {}) {
  const rig = await startRig(engine);
  const logged = [];
  const note = (fields, message) => logged.push({ ...fields, message });
  const log = { info: note, warn: note, error: note };
  const start = (port) =>
    startGateway({ service: rig.service, port, tokens: TOKENS, version: "1.2.3", log, ...options });

  const served = {
    rig,
    logged,
    gateway: await start(0),
    /** `down` runs while nothing listens. */
    async restart(down) {
      await served.gateway.close();
      await down?.();
      served.gateway = await start(served.gateway.port);
    },
    async connect({ token = TOKEN, ...params } = {}) {
      const socket = await connectSocket({ url: served.gateway.url, token }, params);
      /** Resolves once the engine is at rest, and all that it caused has arrived. */
      async function settle() {
        await rig.settle();
        await nextTurn();
        await socket.call("health");
      }
      async function send(idempotencyKey, message, more) {
        const answer = await socket.call("chat.send", { idempotencyKey, message, ...more });
        await settle();
        return answer;
      }
      return Object.assign(socket, { settle, send });
    },
    /** A path that does not start with `/` is under the default session. */
    async http(route, { token = TOKEN, body, headers, signal } = {}) {
      const [method, path = ""] = route.split(" ");
      const whole = path.startsWith("/") ? path : `/v1/sessions/${KEY}/${path}`;
      return fetch(served.gateway.httpUrl + whole, {
        method,
        headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
        body: body?.constructor === Object ? JSON.stringify(body) : body,
        signal,
      });
    },
    async json(route, options) {
      const response = await served.http(route, options);
      return { status: response.status, body: await response.json() };
    },
  };
  onTestFinished(() => served.gateway.close());
  return served;
}
