import { expect, test } from "vitest";
import { startRig } from "../support/rig.ts";

const works = (_name, proceed) => proceed();
const refusesWrites = (name, proceed) =>
  name === "commit" ? Promise.reject(new Error("disk full")) : proceed();
const inputsOf = (request) => request.context.filter(({ type }) => type === "input").map(({ text }) => text);

test("a failed write acknowledges nothing, and the same key works afterwards", async () => {
  const rig = await startRig();
  rig.aroundStore = refusesWrites;
  await expect(rig.send("hello", { idempotencyKey: "k" })).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("disk full"),
  });
  expect(rig.model.requests).toEqual([]);

  rig.aroundStore = works;
  await rig.send("hello", { idempotencyKey: "k" });
  expect(inputsOf(rig.asked())).toEqual(["hello"]);
});

test("a reply that could not be stored is kept, and its tool starts only once it is", async () => {
  const rig = await startRig();
  await rig.send("deploy");
  rig.aroundStore = refusesWrites;
  rig.asked().reply("", [["exec", "deploy.sh"]]);
  await rig.settle();
  await rig.wait(10_000);
  expect(rig.launches).toEqual([]);

  rig.aroundStore = works;
  await rig.wait(2000);
  expect(rig.launches).toMatchObject([{ args: "deploy.sh" }]);
  expect(rig.model.requests).toHaveLength(1);
});

test("a commit that lands but is reported as failed still runs, once", async () => {
  const rig = await startRig();
  rig.aroundStore = (name, proceed) =>
    name === "commit" ? proceed().then(() => refusesWrites(name)) : proceed();
  await expect(rig.send("hello", { idempotencyKey: "k" })).rejects.toMatchObject({ code: "unavailable" });
  rig.aroundStore = works;
  await rig.wait(50);
  expect(rig.model.requests.map(inputsOf)).toEqual([["hello"]]);

  await rig.send("hello", { idempotencyKey: "k" });
  expect(rig.model.requests).toHaveLength(1);
});

test("a broken invariant fails that session's run with the reason, and spares the others", async () => {
  const rig = await startRig();
  rig.options.tools.start = () => {
    throw new Error("a bug");
  };
  await rig.send("elsewhere", { sessionKey: "other" });
  const { id } = await rig.send("deploy");
  rig.asked().reply("", [["exec", "deploy.sh"]]);
  await rig.settle();

  expect(await rig.call("inputs.get", { id })).toMatchObject({
    state: "unanswered",
    detail: expect.stringContaining("internal error (a bug)"),
  });
  expect(rig.errors).toMatchObject([{ err: { message: "a bug" } }]);
  expect(rig.asked("other").signal.aborted).toBe(false);
  await rig.send("try again");
  expect(inputsOf(rig.asked())).toEqual(["deploy", "try again"]);
});

test("a message sent during shutdown is refused, and one sent just before it runs afterwards", async () => {
  const rig = await startRig();
  const before = rig.call("chat.send", { message: "before", idempotencyKey: "a" });
  const closed = rig.service.close();
  await expect(rig.call("chat.send", { message: "during", idempotencyKey: "b" })).rejects.toThrow(
    "shutting down",
  );
  await Promise.all([before, closed]);
  expect(rig.model.requests).toEqual([]);

  await rig.restart();
  expect(rig.model.requests.map(inputsOf)).toEqual([["before"]]);
});

test("outages of a shared store do not count as a run's crashes", async () => {
  let listener;
  let outages = 0;
  const cluster = {
    get node() {
      return `node-${outages}`;
    },
    async join(joined) {
      listener = joined;
    },
    isAlive: async (node) => node === cluster.node,
    versions: async () => new Map(),
    hasWorkspace: () => true,
    prefersOthers: () => false,
    relay() {},
    advertise() {},
  };
  const rig = await startRig({ cluster });
  await rig.send("deploy");
  while (outages < 4) {
    outages++;
    listener.fenced();
    await rig.settle();
  }

  expect(rig.model.requests.map(({ signal }) => signal.aborted)).toEqual([true, true, true, true, false]);
});
