import { rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { startMockHarness } from "../support/mock-harness.ts";
import { HAS_TMUX } from "../support/tmux.ts";
import { atShell } from "./chat.ts";

describe.runIf(HAS_TMUX)("starting a chat", () => {
  test("a first run leads to a model that answers", async () => {
    const { mock, terminal, user, start } = await atShell();
    rmSync(user.configFile);
    await start();
    for (const [question, answer] of [
      ["Choose", "custom"],
      ["Address", mock.baseUrl],
      ["API key", ""],
      ["Model", "m"],
    ]) {
      await terminal.sees(new RegExp(`^${question}.*:$`, "m"));
      terminal.enter(answer);
    }
    await terminal.sees("custom/m", "Enter starts a run");
    mock.script("Ahoy.");
    terminal.enter("hello");
    await terminal.sees("Ahoy.");
  });

  test("the demo can be steered with no key", async () => {
    const { terminal, start } = await atShell();
    await start(["chat", "--demo"]);
    await terminal.sees("I am a scripted demo");
    terminal.enter("/steer make it json");
    await terminal.sees(/┃ make it json\s+┃ ↳ steer delivered in step \d/, "json format");
  });

  test("a harness's calls, approval and steer look as the built-in ones do", async () => {
    const harness = await startMockHarness();
    onTestFinished(harness.close);
    const { terminal, start } = await atShell({ config: { acp: { agents: { mock: harness.agent } } } });
    await start(["chat", "--acp", "mock"]);
    await terminal.sees("Enter starts a run");
    terminal.enter("build it");
    const prompt = await harness.next("session/prompt");
    prompt.update({
      sessionUpdate: "tool_call",
      toolCallId: "r",
      kind: "read",
      title: "Read a.ts",
      status: "completed",
    });
    prompt.startCall("c", "make");
    const allowed = prompt.ask("c");
    await terminal.sees("✓ read a.ts", "Tab answers the approval");
    terminal.press("Tab", "y");
    expect(await allowed).toBe("allow_once");
    for (const data of ["compiling with mock-prov", "ider-key\n"]) {
      prompt.update({
        sessionUpdate: "tool_call_update",
        toolCallId: "c",
        _meta: { terminal_output_delta: { data } },
      });
    }
    await terminal.sees(/● \w+ make +running\s+│ compiling with \[redacted]/);

    terminal.enter("use pnpm");
    const steer = await harness.next("_session/steering");
    await terminal.sees(/use pnpm +offered to the harness/);
    steer.reply({ outcome: "injected" });
    prompt.endCall("c", "built");
    prompt.say("Switching.", "next");
    await terminal.sees(/✓ \w+ make\s+│ compiling/, /┃ use pnpm\s+┃ ↳ steer /, "Switching.");
  });
});
