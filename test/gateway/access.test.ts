import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { get as getSecurely } from "node:https";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectRemote } from "../../src/client/remote.ts";
import { CAPS } from "../../src/protocol/frames.ts";
import { PARAMS } from "../../src/protocol/params.ts";
import { scratchFolder } from "../support/cli.ts";
import { startRelay } from "./relay.ts";
import { KEY, serve, TOKEN } from "./served.ts";
import { openSocket } from "./socket.ts";

async function attempt({ url }, token, params) {
  const socket = await openSocket(url);
  const { error } = await socket.connect(token, params);
  return error ? `${error.details.code} ${(await socket.closed).code}` : "admitted";
}

/** `fetch` would not send this Host, nor leave this path as it is. */
async function statusOf({ port }, path, headers) {
  const [response] = await once(get({ host: "127.0.0.1", port, path, headers, agent: false }), "response");
  return response.resume().statusCode;
}

describe("the handshake", () => {
  test("refuses a missing token, a wrong one and another protocol, each in OpenClaw's terms", async () => {
    const { gateway, logged } = await serve();
    expect(await attempt(gateway, undefined)).toBe("AUTH_TOKEN_MISSING 1008");
    expect(await attempt(gateway, `${TOKEN}x`)).toBe("AUTH_TOKEN_MISMATCH 1008");
    expect(await attempt(gateway, TOKEN.slice(0, -1))).toBe("AUTH_TOKEN_MISMATCH 1008");
    expect(await attempt(gateway, TOKEN, { minProtocol: 3, maxProtocol: 3 })).toBe("PROTOCOL_MISMATCH 1002");
    expect(await attempt(gateway, TOKEN, { minProtocol: 3, maxProtocol: 5 })).toBe("admitted");
    expect(logged).toHaveLength(2);
    expect(JSON.stringify(logged)).not.toContain("admin-tok");
  });

  test("comes before anything is served or heard, also for requests sent behind a wrong token", async () => {
    const { gateway, connect } = await serve();
    const [eager, wrong, quiet] = await Promise.all([1, 2, 3].map(() => openSocket(gateway.url)));
    const message = { sessionKey: KEY, message: "hello", idempotencyKey: "x" };
    void wrong.connect("wrong");
    void wrong.connect(TOKEN);
    void wrong.request("chat.send", message);
    expect((await eager.request("chat.send", message)).error.message).toContain("must be connect");
    await Promise.all([eager.closed, wrong.closed]);

    const admin = await connect();
    await admin.send("a", "go");
    expect((await admin.call("inputs.list")).inputs.map(({ id }) => id)).toEqual(["a"]);
    await gateway.close();
    await quiet.closed;
    expect(quiet.frames.map(({ event }) => event)).toEqual(["connect.challenge"]);
  });

  test("has a time limit", async () => {
    const { gateway } = await serve({ timing: { handshakeTimeoutMs: 20 } });
    expect(await (await openSocket(gateway.url)).closed).toEqual({ code: 1008, reason: "handshake timeout" });
  });

  test("cannot be left out of the set-up", async () => {
    await expect(serve({ tokens: [] })).rejects.toThrow("needs a token");
    await expect(serve({ tokens: [{ name: "a", token: "", scopes: ["admin"] }] })).rejects.toThrow(
      "needs a token",
    );
  });
});

describe("wrong tokens", () => {
  test("are counted over sockets and HTTP together, and then even a right one is refused unchecked", async () => {
    const long = "passwordpasswordpasswordpassword";
    const tokens = [TOKEN, long].map((token) => ({ name: token.slice(0, 2), token, scopes: ["admin"] }));
    const { gateway, http, connect } = await serve({ tokens, timing: { attemptWindowMs: 3_600_000 } });
    const before = await connect();
    for (let count = 0; count < 5; count++) {
      expect(await attempt(gateway, "wrong")).toBe("AUTH_TOKEN_MISMATCH 1008");
      expect((await http("GET", { token: "wrong" })).status).toBe(401);
    }
    expect(await attempt(gateway, "wrong")).toBe("AUTH_RATE_LIMITED 1008");
    expect(await attempt(gateway, TOKEN)).toBe("AUTH_RATE_LIMITED 1008");
    const refused = await http("GET");
    expect(refused.status).toBe(429);
    expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(3000);

    expect(await attempt(gateway, long)).toBe("AUTH_RATE_LIMITED 1008");
    expect(await before.call("health")).toMatchObject({ ok: true });
  });

  test("do not keep a client from reconnecting, whose pass is good for no other token", async () => {
    const { gateway, http, connect } = await serve({ timing: { attemptWindowMs: 3_600_000 } });
    const relay = await startRelay(gateway.port);
    const remote = connectRemote({ url: relay.url, token: TOKEN });
    onTestFinished(() => remote.close());
    await remote.ready();
    const { deviceToken } = (await connect({ token: "reader-token", caps: [CAPS.native] })).hello.auth;
    expect((await connect()).hello.auth).not.toHaveProperty("deviceToken");
    for (let count = 0; count < 10; count++) await http("GET", { token: "wrong" });

    const showing = (token) => attempt(gateway, token, { auth: { token, deviceToken } });
    expect(await showing("reader-token")).toBe("admitted");
    expect(await showing(TOKEN)).toBe("AUTH_RATE_LIMITED 1008");
    const lost = new Promise((resolve) => remote.onLink(resolve));
    relay.cut();
    expect(await lost).toMatchObject({ state: "offline" });
    await remote.ready();
  });

  test("are forgotten when the window ends", async () => {
    const { gateway, http } = await serve({ timing: { attemptWindowMs: 300 } });
    await Promise.all(Array.from({ length: 12 }, () => http("GET", { token: "wrong" })));
    await expect.poll(() => attempt(gateway, TOKEN), { timeout: 30_000 }).toBe("admitted");
  });
});

describe("browsers", () => {
  const options = { allowedOrigins: ["https://App.example.com/"], allowedHosts: ["Gateway.example.com"] };

  test.each([
    [{ origin: "https://elsewhere.example" }, false],
    [{ origin: "null" }, false],
    [{ origin: "http://127.0.0.1:1" }, false],
    [{ origin: "http://app.example.com" }, false],
    [{ origin: "https://app.example.com.elsewhere.example" }, false],
    [{ host: "elsewhere.example" }, false],
    [{ host: "localhost.elsewhere.example" }, false],
    [{ host: "elsewhere.example", origin: "http://elsewhere.example" }, false],
    [{ origin: "https://app.example.com" }, true],
    [{ host: "localhost:9", origin: "http://localhost:9" }, true],
    [{ host: "[::1]:9", origin: "http://[::1]:9" }, true],
    [{ host: "gateway.example.com", origin: "https://gateway.example.com" }, true],
  ])("with %j are admitted: %s", async (headers, admitted) => {
    const { gateway } = await serve(options);
    const upgrade = await openSocket(gateway.url, { headers }).then(() => "open", String);
    expect(upgrade).toContain(admitted ? "open" : "403");
    const status = await statusOf(gateway, "/v1/sessions", { ...headers, authorization: `Bearer ${TOKEN}` });
    expect(status).toBe(admitted ? 200 : 403);
  });

  test("get a preflight answer only for an allowed origin", async () => {
    const { http } = await serve(options);
    const allowed = async (origin) =>
      (await http("OPTIONS inputs", { token: "", headers: { origin } })).headers.get(
        "access-control-allow-origin",
      );
    expect(await allowed("https://app.example.com")).toBe("https://app.example.com");
    expect(await allowed("https://elsewhere.example")).toBeNull();
  });

  test("get the web UI's files and nothing beside them", async () => {
    const folder = scratchFolder();
    const webRoot = join(folder, "web");
    mkdirSync(webRoot);
    for (const file of ["web/index.html", "web/.hidden.txt", "beside.txt"])
      writeFileSync(join(folder, file), file);
    const { gateway, http } = await serve({ webRoot });
    const page = await http("GET /", { token: "" });
    expect(await page.text()).toBe("web/index.html");
    expect(page.headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
    for (const path of [
      "/../beside.txt",
      "/%2e%2e/beside.txt",
      "/..%2fbeside.txt",
      "/..\\beside.txt",
      "/.hidden.txt",
    ]) {
      expect(await statusOf(gateway, path)).toBe(404);
    }
  });
});

describe("a named token", () => {
  const PARAMETERS = { key: KEY, id: "b", text: "x", position: 1, blob: "x", model: "test/large" };
  const SENDING = { message: "x", idempotencyKey: "x" };
  /** They neither read nor change a session. */
  const HARMLESS =
    "agents.list commands.list health plugin.approval.list question.list sessions.create sessions.subscribe sessions.unwatch".split(
      " ",
    );
  const LISTS = ["models.list", "sessions.list", "status"];
  const READS = [
    ...LISTS,
    ..."attachments.get chat.history inputs.get inputs.list sessions.describe sessions.history sessions.status sessions.watch".split(
      " ",
    ),
  ];
  const ROUTES = {
    reads: [
      "GET",
      "GET history",
      "GET events",
      "GET inputs",
      "GET inputs/b",
      "GET inputs/b?wait=0",
      "GET attachments/x",
      "GET /metrics",
    ],
    writes: [
      "DELETE",
      "POST stop",
      "POST inputs?message=x",
      "PATCH inputs/b?text=x",
      "DELETE inputs/b",
      "POST inputs/b/promote",
      "POST inputs/b/move?position=1",
    ],
  };

  async function busy() {
    const served = await serve({ metrics: () => "up 1\n" });
    const admin = await served.connect();
    await admin.send("a", "secret task");
    await admin.send("b", "secret follow-up", { queueMode: "followup" });
    return { ...served, admin };
  }

  describe.each([
    ["team", [...HARMLESS, ...LISTS], []],
    ["reader", [...HARMLESS, ...READS], ROUTES.reads],
    ["approver", HARMLESS, []],
  ])("for the %s", (name, methods, routes) => {
    const token = `${name}-token`;

    test.each([[[]], [[CAPS.native]]])("is refused every other method, with caps %j", async (caps) => {
      const { rig, connect } = await busy();
      const before = await rig.call("inputs.list");
      const client = await connect({ token, caps });
      const allowed = [];
      expect(client.hello.features.methods).toEqual(expect.arrayContaining(Object.keys(PARAMS)));
      for (const method of client.hello.features.methods) {
        const { error } = await client.request(method, { sessionKey: KEY, ...PARAMETERS, ...SENDING });
        if (error?.code !== "FORBIDDEN") allowed.push(method);
      }
      expect(allowed.sort()).toEqual(methods.toSorted());
      expect(await rig.call("inputs.list")).toEqual(before);
    });

    test("is refused every other route", async () => {
      const { http } = await busy();
      const allowed = [];
      for (const route of [...ROUTES.reads, ...ROUTES.writes]) {
        const response = await http(route, { token });
        if (response.status !== 403) allowed.push(route);
        await response.body.cancel();
      }
      expect(allowed).toEqual(routes);
    });
  });

  test("that only writes is refused every read", async () => {
    const { connect, http } = await busy();
    const writer = await connect({ token: "writer-token" });
    for (const method of READS) await expect(writer.call(method, PARAMETERS)).rejects.toThrow("read scope");
    for (const route of ROUTES.reads) expect((await http(route, { token: "writer-token" })).status).toBe(403);
    expect(await writer.send("c", "/steer x")).toMatchObject({ receipt: { sender: { id: "token:writer" } } });
  });

  test.each([{}, { caps: [CAPS.deltaText] }, { client: { id: "openclaw-tui" } }])(
    "hears no event of a session that it cannot read, as %j",
    async (params) => {
      const { rig, connect, admin, json } = await busy();
      const [team, writer, reader] = await Promise.all(
        ["team", "writer", "reader"].map((name) => connect({ token: `${name}-token`, ...params })),
      );
      rig.asked().reply("secret reply", [["sudo", "secret command"]]);
      await admin.send("c", "/btw secret question");
      rig.asked(KEY, ["aside"]).reply("secret answer");
      await admin.send("d", "/steer secret steer");
      await admin.send("e", "shared", { sessionKey: "team:one" });
      await admin.call("chat.abort");
      for (const client of [team, writer, reader]) await client.settle();

      expect((await team.call("sessions.list")).sessions.map(({ key }) => key)).toEqual(["team:one"]);
      expect((await json("GET /v1/sessions", { token: "team-token" })).body.sessions).toHaveLength(1);
      expect(await team.call("status")).toMatchObject({ sessions: { count: 1 } });
      expect(team.events("input")).toMatchObject([{ id: "e" }]);
      expect(JSON.stringify(reader.frames)).toMatch(/secret answer.*secret steer/);
      expect(JSON.stringify([team.frames, writer.frames])).not.toMatch(/secret|agent:main:main/);
    },
  );

  test("approves only with the approvals scope", async () => {
    const { rig, connect } = await busy();
    rig.asked().reply("", [["sudo", "reboot"]]);
    const [writer, approver] = [
      await connect({ token: "writer-token" }),
      await connect({ token: "approver-token" }),
    ];
    await expect(writer.send("c", "/approve")).rejects.toThrow("approvals scope");
    expect(rig.launches).toEqual([]);
    await approver.send("c", "/approve");
    expect(rig.launches).toMatchObject([{ args: "reboot" }]);
  });

  test.each([
    ["admin", ["operator.read"], ["read"]],
    ["admin", ["operator.write"], ["read", "write"]],
    ["admin", [], []],
    ["writer", ["operator.admin"], ["write"]],
  ])("for the %s, asked for %j, grants %j", async (name, scopes, granted) => {
    const { hello } = await (await serve()).connect({ token: `${name}-token`, scopes });
    expect(hello.auth.scopes).toEqual(granted.map((scope) => `operator.${scope}`));
  });
});

describe("TLS", () => {
  const hasOpenssl = spawnSync("openssl", ["version"]).status === 0;

  test.skipIf(!hasOpenssl)("serves sockets and HTTP (needs openssl)", async () => {
    const cwd = scratchFolder();
    const make =
      "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout key -out cert -addext subjectAltName=IP:127.0.0.1";
    spawnSync("openssl", make.split(" "), { cwd });
    const [cert, key] = ["cert", "key"].map((name) => readFileSync(join(cwd, name)));
    const { gateway } = await serve({ tls: { cert, key } });

    expect(gateway.url).toMatch(/^wss:/);
    expect(await (await openSocket(gateway.url, { ca: cert })).connect(TOKEN)).toMatchObject({ ok: true });
    const [response] = await once(getSecurely(`${gateway.httpUrl}/healthz`, { ca: cert }), "response");
    expect(response.resume().statusCode).toBe(200);
    await expect(openSocket(gateway.url.replace("wss", "ws"))).rejects.toThrow();

    const distrustful = connectRemote({ url: gateway.url, token: TOKEN });
    await expect(distrustful.ready()).rejects.toThrow(/self.signed certificate/);
    distrustful.close();
  });

  test("that cannot be set up says what to check", async () => {
    await expect(serve({ tls: { cert: "junk", key: "junk" } })).rejects.toThrow("Check that gateway.tls");
  });
});
