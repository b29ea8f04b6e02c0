import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/mock-provider.ts";
import { newcomer, userTexts, withModel } from "./world.ts";

test("steer from another shell cuts the reply of this folder's chat, ahead of the gateway", async () => {
  const { mock, user } = await withModel();
  await user.gateway();
  mock.script(["Going left", gate()], "Going right.");
  const chat = user.spawn(["chat", "--session", "mine", "go"]);
  await chat.sees("Going left");

  expect(await user.run(["steer", "turn right"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("delivered in step 2"),
  });
  await chat.sees("Going right.");
  expect(await mock.requests[0].ended).toBe("closed");
  expect(userTexts(mock.requests[1])).toEqual(["go", expect.stringContaining("turn right")]);
});

test.each(["SIGTERM", "SIGKILL"])(
  "a second chat attaches, and takes over paused after %s",
  async (signal) => {
    const { mock, user } = await withModel();
    mock.script(["Started", gate()], "Finished.", "Followed.");
    const first = user.spawn(["chat", "task"]);
    await first.sees("Started");
    const second = user.spawn(["chat"]);
    await second.sees("Attached to a local chat");
    second.type("/queue followup afterwards");
    await first.sees("afterwards");

    await first.kill(signal);
    await second.sees("[paused]");
    expect(mock.count()).toBe(1);
    await user.run(["send", "/resume"]);
    await second.sees("Followed.");
    expect(userTexts(mock.requests[2])).toEqual(["task", "afterwards"]);
  },
);

test("of several chats that start together, exactly one owns the folder", async () => {
  const { user } = await withModel();
  const chats = [1, 2, 3, 4].map(() => user.spawn(["chat", "/help"]));
  await Promise.all(chats.map((chat) => chat.sees("/steer")));
  expect(chats.filter((chat) => !chat.output().includes("Attached"))).toHaveLength(1);
});

test("chats in different folders are independent", async () => {
  const { mock, user } = await withModel();
  const cwd = join(user.home, "workspace");
  mkdirSync(cwd);
  await user.spawn(["chat", "here"]).sees("ok");
  const other = await user.run(["chat"], { cwd, input: "there\n" });
  expect(other.stdout).not.toContain("Attached");
  expect(userTexts(mock.requests[1])).toEqual(["there"]);
});

test("quitting ends a running command, and reopening works on nothing", async () => {
  const { mock, user } = await withModel({ tools: { exec: { mode: "full" } } });
  mock.script({ call: "exec", args: { command: "echo $$ > pid; exec sleep 60" } });
  const chat = user.spawn(["chat", "go"]);
  const pidFile = join(user.workspace, "pid");
  await expect
    .poll(() => existsSync(pidFile) && readFileSync(pidFile, "utf8"), { timeout: 30_000 })
    .toMatch(/\n/);
  chat.type("/quit");
  await chat.exited;
  expect(() => process.kill(Number(readFileSync(pidFile, "utf8")), 0)).toThrow("ESRCH");

  expect((await user.run(["chat"])).stdout).toContain("[paused]");
  expect(mock.count()).toBe(1);
});

test("every state file is private", async () => {
  const { mock, user } = await withModel({ tools: { exec: { mode: "full" } } });
  const exec = { call: "exec", args: { command: "seq 50000" } };
  mock.script(exec, "done", exec, "done");
  await user.gateway();
  await user.run(["send", "go"]);
  await user.spawn(["chat", "go"]).sees(/\ndone/);

  const root = join(user.home, ".coxswain");
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" });
  expect(paths.filter((path) => path.endsWith("coxswain.db"))).toHaveLength(2);
  expect(paths.filter((path) => statSync(join(root, path)).mode & 0o077)).toEqual([]);
});

test("with no model, chat says how to set one and runs the demo elsewhere, where it can be steered", async () => {
  const user = await newcomer();
  const chat = user.spawn(["chat"]);
  await chat.sees(
    /No model is configured.*ANTHROPIC_API_KEY.*\n.*offline demo: a scripted model[\s\S]*delivered/,
  );
  expect((await user.run(["steer", "make it json"])).stdout).toContain("delivered");
  await chat.sees(/make it json[\s\S]*in json format/);
  await chat.kill();

  expect(readdirSync(user.workspace)).toEqual([]);
  expect(readdirSync(user.env.TMPDIR).filter((name) => name.startsWith("coxswain"))).toEqual([]);
  expect((await user.run(["sessions", "--json"])).stdout).toBe("[]\n");
});
