/** Three real gateways under load. Each also has a run that is held mid-reply, so that a fault always meets one. */
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { gate } from "../support/mock-provider.ts";
import { lacksPostgres, type Postgres, sql, startPostgres } from "../support/postgres.ts";
import { openFleet } from "./fleet.ts";
import { startLoad, until } from "./load.ts";

describe.skipIf(lacksPostgres("the tests of three nodes under faults"))(
  "three nodes under load",
  { timeout: 180_000 },
  () => {
    let postgres: Postgres;
    beforeAll(async () => {
      postgres = await startPostgres();
    });
    afterAll(() => postgres.close());

    async function start(leaseMs = 60_000) {
      const url = await postgres.newDatabase();
      const fleet = await openFleet({ store: { url, leaseMs } });
      onTestFinished(fleet.close);
      const nodes = await fleet.start(3);
      const [, , victim] = nodes;

      fleet.mock.script(["Half ", gate()]);
      await victim.send("held", "held task");
      const cutOff = await fleet.mock.request(0);
      const load = await startLoad(fleet, nodes);
      await load.progress();

      const isResumed = () =>
        until(
          async () =>
            (await nodes[0].call("inputs.get", { sessionKey: "held", id: "held task" })).state === "answered",
        );
      return { url, fleet, nodes, victim, cutOff, load, isResumed };
    }

    it("lose and double nothing when one is killed, long before its lease ends", async () => {
      const { fleet, nodes, victim, load, isResumed } = await start();
      await victim.kill("SIGKILL");
      await isResumed();
      await load.progress();
      expect(
        (await nodes[0].metric("takeovers_total")) + (await nodes[1].metric("takeovers_total")),
      ).toBeGreaterThan(0);

      nodes[2] = await fleet.add(victim.name);
      await load.progress();
      await load.stopAndVerify();
    });

    it("take over from one that is frozen, which ends its work when it thaws", async () => {
      const { victim, cutOff, load, isResumed } = await start(5000);
      victim.child.kill("SIGSTOP");
      await isResumed();
      await load.progress();

      victim.child.kill("SIGCONT");
      expect(await cutOff.ended).toBe("closed");
      await until(async () => (await victim.get("/readyz")).ok);
      await load.progress();
      await load.stopAndVerify();
    });

    it("hand over on SIGTERM, as in a rolling upgrade", async () => {
      const { fleet, nodes, load, isResumed } = await start();
      for (const index of [2, 1]) {
        expect(await nodes[index].kill()).toMatchObject({ code: 0 });
        nodes[index] = await fleet.add(nodes[index].name);
        await load.progress();
      }
      await isResumed();
      await load.stopAndVerify();
    });

    it.for(["fast", "immediate"] as const)(
      "refuse input while the database is down (%s shutdown), and then go on",
      async (mode) => {
        const { nodes, load, isResumed } = await start();
        await postgres.stop(mode);
        await until(() => load.refusals.some((message) => message.includes("PostgreSQL is unavailable")));
        for (const node of nodes) {
          await until(async () => (await node.get("/readyz")).status === 503);
          expect((await node.get("/healthz")).status).toBe(200);
          expect(await node.metric("ready")).toBe(0);
        }

        await postgres.start();
        await isResumed();
        await load.progress();
        await load.stopAndVerify();
      },
    );

    it("lose only time when notifications are lost", async () => {
      const { url, victim, nodes, load } = await start();
      const breaking = setInterval(() => {
        void sql(
          url,
          "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'coxswain relay'",
        );
      }, 150);
      try {
        await nodes[0].send("held", "/steer change course");
        await until(
          async () =>
            (await victim.call("inputs.get", { sessionKey: "held", id: "held task" })).state === "answered",
        );
        await load.progress();
      } finally {
        clearInterval(breaking);
      }
      await load.stopAndVerify();
    });
  },
);
