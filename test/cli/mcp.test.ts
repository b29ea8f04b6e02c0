import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { withModel } from "./world.ts";

const entry = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const ref = {
  command: process.execPath,
  args: [entry, "stdio"],
  connectTimeoutMs: 50_000,
  trust: ["get-sum"],
};
const mcp = { servers: { ref, down: { command: "no-such-server" } } };

test("a configured server's tools reach the model, and an untrusted one waits for /approve", async () => {
  const { mock, user } = await withModel({ mcp });
  const calls = [
    { call: "mcp__ref__get-sum", args: { a: 2, b: 3 } },
    { call: "mcp__ref__echo", args: { message: "ahoy" } },
  ];
  mock.script(calls, "Both worked.");
  const chat = user.spawn(["chat", "go"]);
  await chat.sees('The MCP server "down" is not available');
  await chat.sees("/approve");
  expect(mock.count()).toBe(1);

  chat.type("/approve");
  await chat.sees("Both worked.");
  expect(mock.requests[0].tools).toContain("mcp__ref__echo");
  const results = mock.requests[1].messages.filter(({ role }) => role === "tool");
  expect(results.map(({ text }) => text)).toEqual(["The sum of 2 and 3 is 5.", "Echo: ahoy"]);
});

test("doctor tries each server", async () => {
  const { user } = await withModel({ mcp, gateway: { port: 0 } });
  const { code, stdout } = await user.run(["doctor"]);
  expect(stdout).toMatch(/^ok +MCP +ref offers \d\d tools\nFAIL +MCP .*"down" is not available.*not found/m);
  expect(code).toBe(1);
});
