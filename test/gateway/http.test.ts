import { describe, expect, onTestFinished, test } from "vitest";
import { KEY, serve } from "./served.ts";

/** Reads server-sent events one at a time. `undefined` is the end of the stream. */
async function follow({ http }, query = "", headers = {}) {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const response = await http(`GET events${query}`, { headers, signal: controller.signal });
  expect(response.headers.get("content-type")).toBe("text/event-stream");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  async function next() {
    while (!unread.includes("\n\n")) {
      const { value, done } = await reader.read();
      if (done) return undefined;
      unread += value;
    }
    const [block] = unread.split("\n\n", 1);
    unread = unread.slice(block.length + 2);
    const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
    return { ...fields, data: fields.data && JSON.parse(fields.data) };
  }
  return { next, close: () => controller.abort() };
}

const typesOf = ({ entries }) => entries.map(({ type }) => type);

describe("posting an input", () => {
  test("stores it once under its key, and gives its receipt and the history", async () => {
    const { rig, json } = await serve();
    const post = (message) =>
      json("POST inputs", { body: { message }, headers: { "idempotency-key": "a/1" } });
    expect(await post("go")).toMatchObject({ status: 201, body: { receipt: { id: "a/1" } } });
    expect(await post("go")).toMatchObject({ status: 200, body: { duplicate: true } });
    expect(await post("other")).toMatchObject({ status: 409, body: { error: { code: "key-used" } } });
    rig.asked().reply("Done.");
    await rig.settle();
    expect((await json("GET inputs/a%2F1")).body).toMatchObject({ state: "answered", text: "go" });
    expect(typesOf((await json("GET history")).body)).toEqual(["input", "reply", "run-end"]);
    expect(typesOf((await json("GET history?before=3&limit=1")).body)).toEqual(["reply"]);
    expect(await json("DELETE")).toEqual({ status: 200, body: { deleted: true } });
  });

  test("steers, queues, changes the queue and stops", async () => {
    const { rig, json } = await serve();
    await json("POST inputs", { body: { message: "go", idempotencyKey: "a" } });
    for (const id of ["1", "2", "3"]) {
      await json("POST inputs?queueMode=followup", { body: { message: id, idempotencyKey: id } });
    }
    await json("POST inputs", { body: { message: "turn", queueMode: "steer", urgency: "now" } });
    await json("PATCH inputs/1", { body: { text: "edited" } });
    await json("POST inputs/1/promote");
    await rig.wait(1000);
    expect(rig.asked().context.flatMap(({ text }) => text ?? [])).toEqual(["go", "turn", "edited"]);
    await json("POST inputs/3/move", { body: { position: 1 } });
    expect((await json("DELETE inputs/1")).status).toBe(409);
    expect((await json("GET")).body.status).toMatchObject({ run: { id: "a" }, waiting: 2 });
    expect((await json("POST stop")).body.runIds).toEqual(["a", "3", "2"]);
  });

  test("takes a body as Windows saves it", async () => {
    const { json } = await serve();
    const { body } = await json("POST inputs", { body: '\ufeff{\r\n"message": "déjà\\r\\nvu"\r\n}\r\n' });
    expect(body.receipt.text).toBe("déjà\r\nvu");
  });
});

test.each([
  ["POST inputs", "message=go", 400, "not valid JSON"],
  ["POST inputs", "[]", 400, "the body"],
  ["POST inputs", Buffer.from('{"message":"d\xe9j\xe0"}', "latin1"), 400, "not in UTF-8"],
  ["POST inputs", {}, 400, "message"],
  ["POST inputs", { message: " " }, 400, "empty"],
  ["POST inputs", { message: "x", mode: "followup" }, 400, "queueMode"],
  ["POST inputs", { message: "x", expectedRunId: "old" }, 409, "no longer active"],
  ["POST stop", { runid: "b" }, 400, 'no parameter "runid"'],
  ["GET history?limit=many", undefined, 400, "limit"],
  ["GET events?since=-1", undefined, 400, "since"],
  ["GET inputs/%zz", undefined, 400, "broken escape"],
  ["GET inputs/b", undefined, 404, "no input"],
  ["PUT inputs", {}, 404, "has no PUT"],
])("%s with %j is refused, and changes nothing", async (route, body, status, words) => {
  const { rig, json } = await serve();
  const receipt = await rig.send("go");
  expect(await json(route, { body })).toMatchObject({
    status,
    body: { error: { message: expect.stringContaining(words) } },
  });
  expect((await rig.call("inputs.list")).inputs).toEqual([receipt]);
});

test("a receipt can be waited for, until it is final or the time is up", async () => {
  const { rig, json } = await serve();
  await rig.send("go", { idempotencyKey: "a" });
  const waiting = json("GET inputs/a?wait=3600");
  expect((await json("GET inputs/a?wait=0")).body.state).toBe("delivered");
  rig.asked().reply("Done.");
  expect((await waiting).body.state).toBe("answered");
  expect((await json("GET inputs/a?wait=3600")).body.state).toBe("answered");
  expect((await json("GET inputs/b?wait=3600")).status).toBe(404);
});

test("the list of sessions comes in pages", async () => {
  const { rig, json } = await serve();
  for (const sessionKey of ["a b", "c/d", "é"]) await rig.send("go", { sessionKey });
  const first = (await json("GET /v1/sessions?limit=2")).body;
  const second = (await json(`GET /v1/sessions?after=${encodeURIComponent(first.next)}`)).body;
  expect([...first.sessions, ...second.sessions].map(({ sessionKey }) => sessionKey).sort()).toEqual([
    "a b",
    "c/d",
    "é",
  ]);
  expect((await json("GET /v1/sessions/c%2Fd")).body.status.run).toBeDefined();
});

describe("events", () => {
  test("start with a snapshot, and resume from Last-Event-ID with just what was missed", async () => {
    const served = await serve();
    const { rig } = served;
    const first = await follow(served);
    expect(await first.next()).toMatchObject({ event: "update", id: "0", data: { snapshot: true } });
    await rig.send("go");
    const { id, data } = await first.next();
    expect(typesOf(data)).toEqual(["input"]);
    rig.asked().stream("a\n\nevent: forged");
    expect(await first.next()).toMatchObject({ event: "delta", data: { text: "a\n\nevent: forged" } });
    first.close();

    await rig.send("/steer turn");
    rig.asked().stream("Turning");
    const second = await follow(served, "?since=0", { "last-event-id": id });
    expect(typesOf((await second.next()).data)).toEqual(["reply", "input"]);
    expect((await second.next()).data).toMatchObject({ sessionKey: KEY, offset: 0, text: "Turning" });
  });

  test("from an input's `since` show all that became of it, after a restart too", async () => {
    const served = await serve();
    const { since } = (await served.json("POST inputs", { body: { message: "go" } })).body;
    const open = await follow(served, `?since=${since}`);
    await open.next();
    await served.restart(() => served.rig.crash());
    expect(await open.next()).toBeUndefined();
    served.rig.asked().reply("Done.");
    await served.rig.settle();
    const { data } = await (await follow(served, `?since=${since}`)).next();
    expect(data.receipts).toMatchObject([{ text: "go", state: "answered" }]);
  });

  test("keep a quiet stream alive", async () => {
    const stream = await follow(await serve({ timing: { tickIntervalMs: 10 } }));
    await stream.next();
    expect(await stream.next()).toMatchObject({ "": "tick" });
  });
});

test("health and readiness need no token, and metrics need one", async () => {
  const answers = [() => true, () => false, () => Promise.reject(new Error("The database is away."))];
  const { http } = await serve({ ready: () => answers.shift()(), metrics: async () => "up 1\n" });
  const statuses = [];
  for (const path of ["readyz", "readyz", "readyz", "healthz", "metrics"]) {
    statuses.push((await http(`GET /${path}`, { token: "" })).status);
  }
  expect(statuses).toEqual([200, 503, 503, 200, 401]);
  expect(await (await http("GET /metrics", { token: "reader-token" })).text()).toBe("up 1\n");
});
