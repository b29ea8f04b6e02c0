/** What people do, with each step on another real gateway. */
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { range } from "../store/fixtures.ts";
import { scratchFolder } from "../support/cli.ts";
import { gate } from "../support/mock-provider.ts";
import { lacksPostgres, type Postgres, startPostgres } from "../support/postgres.ts";
import { type Node, openFleet } from "./fleet.ts";
import { until } from "./load.ts";

const KEY = "agent:main:main";

const statusOn = async (node: Node, sessionKey = KEY) =>
  (await node.call("sessions.status", { sessionKey })).status;
const reaches = (node: Node, id: string, state: string, sessionKey = KEY) =>
  until(async () => (await node.call("inputs.get", { sessionKey, id })).state === state);

describe.skipIf(lacksPostgres("the tests of several gateways"))("several gateways", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.close());

  async function open(options: object = {}) {
    const fleet = await openFleet({ store: { url: await postgres.newDatabase() }, ...options });
    onTestFinished(fleet.close);
    return fleet;
  }

  it("run on one, stream to a second, and are steered from a third", async () => {
    const fleet = await open();
    const [a, b, c] = await fleet.start(3);
    const long = "é".repeat(30_000);
    let streamed = "";
    await b.connection.watch(KEY, (event) => {
      if (event.type === "delta") streamed += event.text;
    });
    fleet.mock.script(["Half ", long, gate()], "Changed.");
    await a.send(KEY, "task");
    await until(() => streamed === `Half ${long}`);

    await c.send(KEY, "/steer go left", { idempotencyKey: "steer" });
    expect((await fleet.mock.request(1)).lastUserText).toContain("go left");
    expect(await fleet.mock.requests[0].ended).toBe("closed");
    await reaches(b, "steer", "answered");
    expect(await b.send(KEY, "task")).toMatchObject({ duplicate: true });

    const figures = [
      "steer_delay_seconds_count",
      'receipts_total{outcome="answered"}',
      'runs_total{outcome="answered"}',
    ];
    const totals = figures.map(
      async (name) => (await a.metric(name)) + (await b.metric(name)) + (await c.metric(name)),
    );
    expect(await Promise.all(totals)).toEqual([1, 2, 1]);
  });

  it("approve and stop another's command", async () => {
    const fleet = await open({ tools: { exec: { mode: "ask" } } });
    const [a, b] = await fleet.start(2);
    const pidFile = join(fleet.user.workspace, "pid");
    fleet.mock.script({ call: "exec", args: { command: "echo $$ > pid; exec sleep 50" } });
    await a.send(KEY, "task");
    await until(async () => (await statusOn(b)).approvals.length === 1);
    await b.send(KEY, "/approve");
    const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));

    await b.send(KEY, "/stop");
    await reaches(b, "task", "unanswered");
    await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"), 30_000);
  });

  it("bring a sub-agent's report, once, to a parent that has changed nodes", async () => {
    const fleet = await open();
    const [a, b] = await fleet.start(2);
    const hold = gate();
    fleet.mock.onRequest(({ messages, lastUserText }) => {
      if (lastUserText === "task" && messages.at(-1)?.role === "user")
        return { call: "sessions_spawn", args: { task: "count the oars" } };
      return messages.some(({ text }) => text === "task") ? "Noted." : [hold, "Eight oars."];
    });
    await a.send(KEY, "task");
    await hold.reached;
    await reaches(a, "task", "answered");
    await a.kill("SIGKILL");
    hold.open();

    await fleet.mock.waitFor(({ lastUserText }) => lastUserText.includes("Eight oars."));
    await until(async () => !(await statusOn(b)).run);
    const { inputs } = await b.call("inputs.list", { sessionKey: KEY });
    expect(inputs.map(({ kind, state }) => `${kind} ${state}`)).toEqual([
      "message answered",
      "report answered",
    ]);
  });

  it("spread the runs that all arrive at one, and queue those that nobody has room for", async () => {
    const fleet = await open({ agents: { maxConcurrent: 4 } });
    const nodes = await fleet.start(3);
    const hold = gate();
    fleet.mock.onRequest(() => [hold, "Done."]);
    const keys = range(1, 14).map((n) => `s${n}`);
    await Promise.all(keys.map((key) => nodes[0].send(key, "task")));
    await fleet.mock.request(11);
    await expect
      .poll(() => Promise.all(nodes.map((node) => node.metric("runs_active"))), { timeout: 30_000 })
      .toEqual([4, 4, 4]);
    expect(await nodes[1].metric("inputs_waiting")).toBe(2);

    hold.open();
    for (const key of keys) await reaches(nodes[2], "task", "answered", key);
    expect(fleet.mock.count()).toBe(keys.length);
  });

  it("pause a run whose folder is not the one that it started in", async () => {
    const fleet = await open();
    const folder = scratchFolder();
    const withFolder = join(fleet.user.home, "other.json5");

    writeFileSync(
      withFolder,
      JSON.stringify({ ...fleet.config, agents: { defaults: { model: "mock/m", workspace: folder } } }),
      { mode: 0o600 },
    );
    const a = await fleet.add("a", ["--config", withFolder]);
    const b = await fleet.add();
    fleet.mock.script([gate()]);
    await a.send(KEY, "task");
    await fleet.mock.request(0);

    renameSync(folder, `${folder}.unmounted`);
    mkdirSync(folder);
    await a.kill("SIGKILL");
    await until(async () => (await statusOn(b)).pause === "workspace");
    expect(fleet.mock.count()).toBe(1);
  });

  it("carry on from a SQLite state after `coxswain migrate`", async () => {
    const fleet = await open();
    const migrate = () => fleet.user.run(["migrate", "--state-dir", join(fleet.user.home, "old")]);
    expect((await migrate()).stderr).toMatch(/There is no .*coxswain\.db/);
    fleet.user.writeConfig({ ...fleet.config, store: {} });
    const old = await fleet.add("old");
    fleet.mock.script([gate()]);
    await old.send(KEY, "task");
    await fleet.mock.request(0);
    await old.send(KEY, "later", { queueMode: "followup" });
    expect((await migrate()).stderr).toContain("Set store.url");

    fleet.user.writeConfig(fleet.config);
    expect((await migrate()).stderr).toContain("Stop it first");
    await old.kill("SIGKILL");
    expect(await migrate()).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/sessions +1\ninputs +2/),
    });
    expect(await migrate()).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing was copied") });

    await reaches(await fleet.add(), "later", "answered");
    expect(fleet.mock.requests.map(({ lastUserText }) => lastUserText)).toEqual(["task", "task", "later"]);
  });
});
