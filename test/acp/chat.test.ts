import { expect, it, onTestFinished } from "vitest";
import { newUser } from "../support/cli.ts";
import { startMockHarness } from "../support/mock-harness.ts";

/** Someone with a harness, and no model or key. */
async function setUp(options) {
  const harness = await startMockHarness(options);
  const user = await newUser({ config: { acp: { agents: { mock: harness.agent } } } });
  onTestFinished(async () => {
    await user.close();
    await harness.close();
  });
  return { harness, user };
}

it("chats with a harness, takes a steer from another shell, and goes on next time", async () => {
  const { harness, user } = await setUp();
  const chat = user.spawn(["chat", "--acp", "Mock", "--model", "large"]);
  chat.type("task");
  const prompt = await harness.next("session/prompt");
  expect(harness.all("session/set_config_option")[0].params.value).toBe("Large");
  const steering = user.run(["steer", "turn left"]);
  const offer = await harness.next("_session/steering");
  expect(offer.text).toBe("turn left");
  offer.reply({ outcome: "injected" });
  // It reports while the prompt is still running.
  expect((await steering).code).toBe(0);
  prompt.say("Turned left.");
  prompt.finish();
  await chat.sees("Turned left.");
  expect((await chat.endInput()).code).toBe(0);
  await prompt.process.ended;

  user.spawn(["chat", "--acp", "mock"]).type("more");
  expect((await harness.next("session/prompt")).params.sessionId).toBe("s1");
});

it("keeps what the SDK says of a harness's malformed messages off the terminal", async () => {
  const { harness, user } = await setUp();
  const chat = user.spawn(["chat", "--acp", "mock"]);
  chat.type("task");
  const prompt = await harness.next("session/prompt");
  prompt.update({ sessionUpdate: "agent_message_chunk" });
  prompt.process.write('{"jsonrpc":"2.0","id":999,"result":{}}\n');
  prompt.say("Fine.");
  prompt.finish();
  await chat.sees("Fine.");
  expect((await chat.endInput()).stderr).not.toMatch(/notification|unknown request/);
});

it("says how to install a harness that is missing", async () => {
  const { user } = await setUp();
  const { code, stderr } = await user.run(["chat", "--acp", "gemini"], { env: { PATH: "/nowhere" } });
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringContaining("npm install -g @google/gemini-cli"),
  });
});

it.runIf(process.platform === "linux")(
  "leaves no process after kill -9, and the next gateway goes on",
  async () => {
    const { harness, user } = await setUp({ manner: "stubborn" });
    const gateway = await user.gateway();
    await user.run(["send", "/acp spawn mock"]);
    await user.run(["send", "/acp steer --session mock task"]);
    await Promise.all([harness.next("session/prompt"), harness.process(1)]);
    expect(JSON.stringify(harness.processes[0].env)).not.toContain(gateway.token);
    await user.run(["send", "/acp status mock"]);
    await gateway.kill("SIGKILL");
    await Promise.all(harness.processes.map(({ ended }) => ended));

    await user.gateway();
    expect(await harness.next("session/prompt")).toMatchObject({
      params: { sessionId: "s1" },
      text: expect.stringMatching(/restart.*\ntask$/),
    });
  },
);
