import { expect, test } from "vitest";
import { LOCAL_USER } from "../../src/engine/access.ts";
import { DEFAULT_SESSION_KEY } from "../../src/protocol/api.ts";
import { startRig } from "../support/rig.ts";

async function watch(rig, since) {
  const events = [];
  const stop = await rig.service
    .connect(LOCAL_USER)
    .watch(DEFAULT_SESSION_KEY, (event) => events.push(event), since);
  const updates = () => events.filter(({ type }) => type === "update");
  return { events, stop, updates, entries: () => updates().flatMap(({ entries }) => entries) };
}

test("a watcher who joins mid-reply gets the text so far, and then the rest", async () => {
  const rig = await startRig();
  await rig.send("hello");
  rig.asked().stream("One, ");
  rig.asked().stream("two, ");
  const { events } = await watch(rig);
  rig.asked().stream("three");

  expect(events).toMatchObject([
    { type: "update", snapshot: true, entries: [{ text: "hello" }] },
    { type: "delta", offset: 0, text: "One, two, " },
    { type: "delta", offset: 10, text: "three" },
  ]);
});

test("a watcher who comes back gets what was missed, once and in order", async () => {
  const rig = await startRig();
  const first = await watch(rig);
  await rig.send("hello");
  first.stop();
  await rig.send("/steer again");
  await rig.crash();
  const second = await watch(rig, first.updates().at(-1).version);
  rig.asked().reply("Hello.");
  await rig.settle();

  expect([...first.entries(), ...second.entries()]).toEqual((await rig.call("sessions.history")).entries);
});

test("a watch that starts during a commit sees that commit once", async () => {
  const rig = await startRig();
  let watcher;
  rig.aroundStore = async (name, proceed) => {
    const result = await proceed();
    if (name === "commit") watcher ??= await watch(rig);
    return result;
  };
  await rig.send("hello");
  rig.asked().reply("Hello.");
  await rig.settle();

  expect(watcher.entries().map(({ seq }) => seq)).toEqual([1, 2, 3]);
});

test("a listener that throws harms neither the run nor other listeners", async () => {
  const rig = await startRig();
  await rig.service.connect(LOCAL_USER).watch(DEFAULT_SESSION_KEY, () => {
    throw new Error("a bug in a client");
  });
  const watcher = await watch(rig);
  await rig.send("hello");

  expect(watcher.entries()).toMatchObject([{ text: "hello" }]);
  expect(rig.asked().context).toMatchObject([{ text: "hello" }]);
});

test("watchers are told when their session is deleted, and follow the next one of that key", async () => {
  const rig = await startRig();
  await rig.send("/queue collect");
  const watcher = await watch(rig);
  await rig.call("sessions.delete");
  await rig.send("hello");

  expect(watcher.updates().slice(1)).toMatchObject([
    { snapshot: true, version: 0, status: { queue: { mode: "steer" } } },
    { version: 1, entries: [{ seq: 1, text: "hello" }] },
  ]);
});
