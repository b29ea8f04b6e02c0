import { expect, onTestFinished, test } from "vitest";
import { connectRemote } from "../../src/client/remote.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { KEY, serve, TOKEN } from "./served.ts";

const COUNT = 40;

test("a session of many full-size messages is opened, resumed and paged within a client's buffer", async () => {
  const { rig, gateway } = await serve();
  for (let count = 0; count < COUNT; count++) {
    const message = "x".repeat(DEFAULT_LIMITS.maxTextBytes);
    await rig.call("chat.send", { message, idempotencyKey: `${count}` });
    await rig.call("chat.send", { message: "/new", idempotencyKey: `new ${count}` });
    await rig.settle();
  }
  const remote = connectRemote({ url: gateway.url, token: TOKEN });
  onTestFinished(() => remote.close());
  const fitting = (answer) => {
    expect(JSON.stringify(answer).length).toBeLessThan(DEFAULT_LIMITS.maxBufferedBytes);
    return answer;
  };
  const call = async (method, params) => fitting(await remote.call(method, { sessionKey: KEY, ...params }));
  const firstUpdate = (since) => new Promise((resolve) => remote.watch(KEY, resolve, since)).then(fitting);
  const idsIn = (entries) => entries.flatMap(({ inputId }) => inputId ?? []);
  const all = Array.from({ length: COUNT }, (_, count) => `${count}`);

  expect(await firstUpdate(0)).toMatchObject({ snapshot: true });
  const { entries } = await firstUpdate();
  while (entries[0].seq > 1) {
    entries.unshift(...(await call("sessions.history", { before: entries[0].seq })).entries);
  }
  expect(idsIn(entries)).toEqual(all);

  const forwards = [];
  for (let page = { entries: [], hasMore: true }; page.hasMore; forwards.push(...idsIn(page.entries))) {
    page = await call("sessions.history", { after: page.entries.at(-1)?.seq ?? 0, limit: 1000 });
  }
  expect(forwards).toEqual(all);

  const listed = [];
  for (
    let page = { inputs: [], next: 0 };
    page.next !== undefined;
    listed.push(...page.inputs.map(({ id }) => id))
  ) {
    page = await call("inputs.list", { after: page.next });
  }
  expect(listed).toEqual(all);
});
