import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished, test } from "vitest";
import { createRuntime } from "../../src/runtime/builtin/index.ts";
import { startEngine } from "./engine.ts";
import { APIS } from "./fixtures.ts";

// Our own mock shares our reading of the APIs. This one was written by others.
test.each(APIS)("$api: a steered run with tools works against aimock", async ({ api, id }) => {
  const server = new LLMock({ port: 0, host: "127.0.0.1" });
  const calls = (name, args) => ({ toolCalls: [{ name, arguments: JSON.stringify(args) }] });
  server.on({ toolResultContains: "staging.txt" }, { content: "Deployed to staging." });
  server.onMessage("use staging", calls("write", { path: "staging.txt", content: "yes" }));
  server.onMessage("deploy", calls("hold", {}));
  await server.start();
  onTestFinished(() => server.stop());

  const baseUrl = api.startsWith("openai") ? `${server.url}/v1` : server.url;
  const runtime = createRuntime({ providers: { other: { api, baseUrl, apiKey: "dummy" } } });
  const { session, held, workspace } = await startEngine(runtime, `other/${id}`);
  await session.send("deploy");
  await held.reached;
  const steer = await session.steer("use staging");
  held.open();

  expect(await steer.answer()).toBe("Deployed to staging.");
  expect(await readFile(join(workspace, "staging.txt"), "utf8")).toBe("yes");
  expect(server.getRequests()).toHaveLength(3);
});
