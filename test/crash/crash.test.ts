import { describe, expect, it, onTestFinished } from "vitest";
import { configFor, newUser } from "../support/cli.ts";
import { gate, startMockProvider } from "../support/mock-provider.ts";
import { apiOf } from "./api.ts";
import { killRounds } from "./rounds.ts";

const TOKEN = "a-token-for-the-crash-tests";

async function setUp() {
  const mock = await startMockProvider();
  const more = { tools: { exec: { mode: "full" } }, gateway: { auth: { token: TOKEN } } };
  const user = await newUser({ config: configFor(mock, more) });
  onTestFinished(async () => {
    await user.close();
    await mock.close();
    expect(mock.rejections).toEqual([]);
  });
  /** What people said, as the model last read it. */
  const said = () =>
    mock.requests
      .at(-1)
      .messages.filter(({ role }) => role === "user")
      .flatMap(({ text }) => text.match(/\bm\d+\b/g) ?? []);
  return { mock, user, said };
}

describe.skipIf(process.platform === "win32")("a real gateway", { timeout: 180_000 }, () => {
  it("loses and doubles nothing when it is killed under load, and resumes unaided", async ({ signal }) => {
    const { acknowledged, resent, resumedAfterMs } = await killRounds(4, signal);
    expect(acknowledged).toBeGreaterThan(resent);
    expect(resent).toBeGreaterThan(0);
    expect(resumedAfterMs).toHaveLength(4);
  });

  it.each(["SIGTERM", "SIGKILL"] as const)(
    "runs queued messages once and in order after %s, with one sent as it went down",
    async (signal) => {
      const { mock, user, said } = await setUp();
      const replying = gate();
      mock.script(["Half", replying]);
      const first = await user.gateway();
      const send = (gateway, id: string) => apiOf(gateway).send("main", id, `/queue followup ${id}`);
      for (const id of ["m0", "m1", "m2", "m3"]) expect(await send(first, id)).toMatchObject({ ok: true });
      await replying.reached;

      const [late] = await Promise.all([send(first, "m4").catch(() => undefined), first.kill(signal)]);
      const second = await user.gateway();
      await mock.waitFor(({ lastUserText }) => lastUserText === (late?.ok ? "m4" : "m3"));
      // Unless it was acknowledged, its sender knows to send it again.
      expect(await send(second, "m4")).toMatchObject(late?.ok ? { duplicate: true } : { ok: true });

      const ids = ["m0", "m1", "m2", "m3", "m4"];
      const receipts = await apiOf(second).settled("main");
      expect(receipts).toMatchObject(ids.map((id) => ({ id, runId: id, state: "answered" })));
      expect(said()).toEqual(ids);
      expect(mock.requests.map(({ lastUserText }) => lastUserText)).toEqual(["m0", ...ids]);
    },
  );

  it("keeps a stop that was acknowledged just before the kill", async () => {
    const { mock, user, said } = await setUp();
    const command = "trap '' TERM; sleep 120";
    const replying = gate();
    mock.script({ call: "exec", args: { command, background: true } }, ["Half", replying]);
    const first = await user.gateway();
    await apiOf(first).send("main", "m0", "m0");
    await replying.reached;
    await apiOf(first).send("main", "m1", "/queue followup m1");
    expect(await apiOf(first).send("main", "stop", "/stop")).toMatchObject({ ok: true });
    await first.kill("SIGKILL");

    const api = apiOf(await user.gateway());
    await api.send("main", "m2", "m2");
    expect((await api.settled("main")).map(({ state }) => state)).toEqual([
      "unanswered",
      "cancelled",
      "answered",
    ]);
    expect(said()).toEqual(["m0", "m2"]);
    expect(mock.requests).toHaveLength(3);
  });

  it("acknowledges nothing that a full disk refused, and keeps all that it did acknowledge", async () => {
    const { mock, user, said } = await setUp();
    const replying = gate();
    mock.script(["Half", replying]);
    // Past this limit on a file's size, a write fails partway, as it does on a full disk.
    const limited = [
      "-c",
      'ulimit -f 1024 && exec "$@"',
      "sh",
      process.execPath,
      user.bin,
      "gateway",
      "--port",
      "0",
    ];
    const cramped = user.spawnProgram("sh", limited);
    const [, address] = await cramped.sees(/listening on ws(\S+)\n/);
    const send = (api, id: string) => api.send("main", id, `/queue followup ${id} ${"x".repeat(5000)}`);

    const full = apiOf({ httpUrl: `http${address}`, token: TOKEN });
    const acknowledged = ["m0"];
    let answer = await send(full, "m0");
    await replying.reached;
    while (answer.ok && acknowledged.length < 500) {
      answer = await send(full, `m${acknowledged.length}`);
      if (answer.ok) acknowledged.push(answer.receipt.id);
    }
    expect(answer).toMatchObject({
      code: 503,
      error: { message: expect.stringMatching(/could not be stored/) },
    });
    expect(acknowledged.length).toBeGreaterThan(1);
    expect((await full.inputs("main")).map(({ id }) => id)).toEqual(acknowledged);
    await cramped.kill("SIGKILL");

    const roomy = apiOf(await user.gateway());
    expect(await roomy.settled("main")).toMatchObject(acknowledged.map((id) => ({ id, state: "answered" })));
    const refused = `m${acknowledged.length}`;
    expect(await send(roomy, refused)).toMatchObject({ ok: true, duplicate: false });
    await roomy.settled("main");
    expect(said()).toEqual([...acknowledged, refused]);
  });
});
