/** The built command with real programs at both ends: harnesses behind it, and acpx in front. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { configFor, newUser, scratchFolder } from "../../support/cli.ts";
import { gate, startMockProvider } from "../../support/mock-provider.ts";
import { HELD, hasEnded, isTitleRequest } from "../contract.ts";
import { RECIPES } from "./recipes.ts";

const programs = process.env.COXSWAIN_TEST_HARNESSES;
const bin = join(`${programs}`, "node_modules", ".bin");

async function setUp(configOf, replies) {
  const model = await startMockProvider({
    reply: (request) => (isTitleRequest(request) ? "Title" : (replies.shift() ?? "Done.")),
  });
  const user = await newUser({ config: configOf(model) });
  onTestFinished(async () => {
    await user.close();
    await model.close();
  });
  return { model, user };
}

describe.skipIf(!programs).each(Object.entries(RECIPES))("a gateway with the real %s", (name, recipe) => {
  const key = `agent:main:acp:${name}`;
  const configOf = ({ url }) => {
    const env = { ...recipe.prepare(scratchFolder(), url, false), PATH: `${bin}:${process.env.PATH}` };
    return { acp: { agents: { [name]: { env } } } };
  };

  async function spawned(replies) {
    const { model, user } = await setUp(configOf, replies);
    const gateway = await user.gateway();
    const say = async (text) => (await user.run(["send", text])).stdout;
    expect(await say(`/acp spawn ${name} --bind here`)).toContain(`as ${key},`);
    expect(await say(`/acp set-mode ${recipe.trusting}`)).toContain("is now");
    return { model, user, gateway, say };
  }

  it("joins /acp steer to the running prompt", async () => {
    const hold = gate();
    const { model, user, say } = await spawned([["Half ", hold, "way."]]);
    const task = user.spawn(["send", "--session", key, "find the bug"]);
    await task.sees("Half");
    expect(await say(`/acp steer --session ${key} tighten the repro`)).toContain("joined the running prompt");
    hold.open();
    expect((await task.exited).stdout).toMatch(/^Half[\s\S]*Done\./);
    const last = model.requests.findLast((request) => !isTitleRequest(request));
    expect(JSON.stringify(last.body)).toMatch(/find the bug.*tighten the repro/);
  });

  it("leaves no command running after kill -9, and the next gateway goes on", async () => {
    const { model, user, gateway, say } = await spawned([[recipe.shell(HELD)]]);
    await say("/acp steer run it");
    const started = join(user.workspace, "started");
    await vi.waitUntil(() => existsSync(started), { timeout: 30_000 });
    await gateway.kill("SIGKILL");
    await vi.waitUntil(() => hasEnded(readFileSync(started, "utf8").trim()), { timeout: 20_000 });

    await user.gateway();
    const resumed = await model.waitFor(
      (request) => !isTitleRequest(request) && JSON.stringify(request.body).includes("A restart cut off"),
    );
    expect(JSON.stringify(resumed.body)).toMatch(/A restart cut off.*run it/);
  });
});

describe.skipIf(!programs)("the real acpx", () => {
  async function withAcpx(replies) {
    const { model, user } = await setUp(configFor, replies);
    const agent = ["--agent", `${process.execPath} ${user.bin} acp`, "--ttl", "1"];
    const acpx = (...args) => user.spawnProgram(join(bin, "acpx"), [...agent, ...args], { input: "" });
    return { model, user, acpx };
  }

  it("runs a prompt, and approves a command", async () => {
    const { user, acpx } = await withAcpx([[{ call: "exec", args: { command: "touch made" } }]]);
    const { code, stdout } = await acpx("--approve-all", "exec", "make it").exited;
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/touch made[\s\S]*Done\./) });
    expect(existsSync(join(user.workspace, "made"))).toBe(true);
  });

  it("keeps a session between commands, and cancels a prompt", async () => {
    const { model, acpx } = await withAcpx(["First.", ["Half", gate()]]);
    expect((await acpx("sessions", "new").exited).code).toBe(0);
    expect((await acpx("one").exited).stdout).toContain("First.");
    const second = acpx("two");
    await second.sees("Half");
    expect(model.requests[1].messages.map(({ text }) => text)).toEqual(["one", "First.", "two"]);
    await acpx("cancel").exited;
    expect((await second.exited).stdout).toContain("cancelled");
    await acpx("sessions", "close").exited;
  });
});
