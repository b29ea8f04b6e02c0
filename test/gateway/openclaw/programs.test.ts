/** OpenClaw's real command line and terminal UI, against the built gateway. */
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { peer } from "../../../bench/peers/install.ts";
import { configFor, newUser } from "../../support/cli.ts";
import { gate, startMockProvider } from "../../support/mock-provider.ts";
import { openTerminal, shellQuote } from "../../support/tmux.ts";

const KEY = "agent:main:main";
const WARNING =
  /fail|error|warn|unknown|unavailable|unsupported|busy|\(no output\)|longer than|disconnected|gap/i;

async function setUp() {
  const folder = await peer("openclaw");
  if (!folder) throw new Error("OpenClaw is not installed, or cannot run here.");
  const mock = await startMockProvider();
  const config = configFor(mock);
  config.models.providers.other = mock.provider("openai-completions", { id: "big" });
  const user = await newUser({ config });
  const { url, token } = await user.gateway();
  onTestFinished(async () => {
    await user.close();
    await mock.close();
    expect(mock.rejections).toEqual([]);
  });
  const env = {
    ...user.env,
    OPENCLAW_NO_RESPAWN: "1",
    OPENCLAW_NO_AUTO_UPDATE: "1",
    OPENCLAW_DISABLE_BONJOUR: "1",
  };
  const openclaw = (...args) => [
    join(folder, "node_modules/openclaw/openclaw.mjs"),
    ...args,
    "--url",
    url,
    "--token",
    token,
  ];

  async function call(method, params) {
    const args = openclaw("gateway", "call", method, "--json", "--params", JSON.stringify(params));
    const { code, stdout, stderr } = await user.spawnProgram(process.execPath, args, { env, input: "" })
      .exited;
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return JSON.parse(stdout);
  }

  async function openTui() {
    const terminal = openTerminal({ cwd: user.workspace, env, columns: 120, rows: 120 });
    onTestFinished(terminal.close);
    terminal.enter(`clear; ${shellQuote([process.execPath, ...openclaw("tui")])}`);
    await expect.poll(terminal.screen, { timeout: 60_000 }).toContain("session main | m |");
    async function sees(...texts) {
      const shown = await terminal.sees(...texts);
      expect(shown).not.toMatch(WARNING);
      return shown;
    }
    await sees("| idle");
    /** Enter straight after the text would be taken as part of a paste. */
    async function say(text) {
      terminal.type(text);
      await terminal.sees(text.trim());
      await new Promise((resolve) => setTimeout(resolve, 200));
      terminal.press("Enter");
    }
    return { ...terminal, sees, say };
  }
  return { mock, call, openTui };
}

const count = (shown, text) => shown.split(text).length - 1;

describe.runIf(process.env.COXSWAIN_TEST_OPENCLAW)(
  "run by `npm run test:openclaw`",
  { timeout: 240_000 },
  () => {
    test("openclaw gateway call chats, steers, stops and reads history", async () => {
      const { mock, call } = await setUp();
      const [first, second] = [gate(), gate()];
      mock.script(["Half", first], ["Turned", second]);
      const send = (idempotencyKey, message) =>
        call("chat.send", { sessionKey: KEY, message, idempotencyKey });

      expect(await send("a", "go")).toMatchObject({ runId: "a", status: "started" });
      await first.reached;
      await send("b", "/steer turn left");
      expect((await mock.request(1)).lastUserText).toContain("turn left");
      await second.reached;
      expect(await call("chat.abort", { sessionKey: KEY })).toEqual({
        ok: true,
        aborted: true,
        runIds: ["a"],
      });

      const { messages } = await call("chat.history", { sessionKey: "main" });
      expect(messages.map(({ content }) => content[0].text ?? content)).toEqual([
        "go",
        "Half",
        "turn left",
        "Turned",
      ]);
      expect((await call("inputs.list", { sessionKey: KEY })).inputs[1]).toMatchObject({
        runId: "a",
        step: 2,
      });
    });

    test("openclaw tui chats, steers, queues, stops and reads history", async () => {
      const { mock, call, openTui } = await setUp();
      const tui = await openTui();
      const [first, second, third] = [gate(), gate(), gate()];
      mock.script("Good morning.", ["Heading north", first], ["Heading west", second], "Moored.", "Logged.", [
        "Drifting",
        third,
      ]);

      await tui.say("hello there");
      await tui.sees("Good morning.", "| idle");
      await tui.say("set sail");
      await tui.sees("Heading north");
      await tui.say("/steer turn to port");
      await tui.sees("Heading west");
      expect((await mock.request(2)).lastUserText).toContain("turn to port");

      await tui.say("then moor");
      await tui.say("/queue followup write the log");
      await tui.say("/queue ");
      await tui.sees(/1\..*then moor/, /2\..*write the log/);
      second.open();
      // After a steer it loads the history again, and merges that with what it has drawn.
      await tui.loses("/steer turn");
      const shown = await tui.sees("Moored.", "Logged.", "| idle");
      const said = [
        "hello there",
        "Good morning.",
        "set sail",
        "Heading north",
        "turn to port",
        "Heading west",
        "Moored.",
        "Logged.",
      ];
      expect(said.filter((text) => count(shown, text) !== 1)).toEqual([]);

      await tui.say("cast off");
      await tui.sees("Drifting");
      tui.press("Escape");
      await tui.sees("run aborted");
      expect(await mock.requests[5].ended).toBe("closed");

      mock.script("Ahoy.");
      await call("chat.send", { sessionKey: KEY, message: "from elsewhere", idempotencyKey: "elsewhere" });
      await tui.sees(/from elsewhere.*Ahoy/s, "| idle");

      const reopened = await openTui();
      await reopened.sees(new RegExp([...said, "cast off", "Drifting"].join(".*"), "s"));
    });

    test("openclaw tui approves and steers a command, asks a side question and changes the model", async () => {
      const { mock, openTui } = await setUp();
      const tui = await openTui();
      mock.script(
        ["Starting the build.", { call: "exec", args: { command: "sleep 200" } }],
        "It is building.",
        "Left running.",
      );
      await tui.say("build it");
      const [, id] = /\/approve (\w+)/.exec(await tui.sees("Allow exec: sleep 200"));
      await tui.say(`/approve ${id}`);
      await tui.sees("Approved", /Starting the build.*Exec \(running\)\s+sleep 200/s);
      await tui.say("/btw what now");
      await tui.sees("It is building.");
      tui.press("Escape");
      await tui.loses("It is building.");
      await tui.say("/steer do not wait");
      const shown = await tui.sees("Left running.", "| idle");
      expect(shown).toMatch(/Exec.*still running.*Left running/is);
      expect(count(shown, "Starting the build.")).toBe(1);
      expect(JSON.stringify(mock.requests[2].messages)).toMatch(/running.*do not wait/is);

      await tui.say("/models");
      await tui.sees("other/big");
      tui.type("other");
      await tui.sees(/search: .*other/);
      tui.press("Enter");
      await tui.sees("session main | big |");
    });
  },
);
