import { execFile } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../src/index.ts";
import { builtPackage, ROOT, scratchFolder } from "../support/cli.ts";
import { startMockProvider } from "../support/mock-provider.ts";

const node = (cwd, ...args) => promisify(execFile)(process.execPath, ["--import", "tsx", ...args], { cwd });

test.each([
  ["steer.ts", /^Paris, then [\s\S]*Lisbon it is.*\n\nThe steer was answered, delivered in step 2/],
  ["tools.ts", /^refund skipped: .*\nrefund done: Refunded €40.00 on order A17.\nThe refund is on its way/],
  ["restart.ts", /follow-up is waiting.*\nIts answer: The Long Row Home/],
])("the example %s runs on the built package, and ends by itself", async (file, output) => {
  const folder = await builtPackage();
  cpSync(join(ROOT, "examples"), join(folder, "examples"), { recursive: true });
  expect((await node(folder, join("examples", file))).stdout).toMatch(output);
});

test("an agent on an AI SDK model has no tools and no workspace in its prompt unless it asks for them", async () => {
  const mock = await startMockProvider();
  onTestFinished(() => mock.close());
  const model = createOpenAICompatible({ name: "mock", baseURL: mock.baseUrl })("m");
  const workspace = scratchFolder();
  writeFileSync(join(workspace, "AGENTS.md"), "House rules.");

  for (const builtinTools of [undefined, ["read"]]) {
    const agent = await open({ model, stateDir: null, workspace, builtinTools });
    expect(await (await agent.session().send("hi")).answer()).toBe("ok");
    await agent.close();
  }
  const [plain, equipped] = mock.requests.map(({ body }) => body);
  expect(plain.tools).toBeUndefined();
  expect(JSON.stringify(plain)).not.toMatch(/House rules|Workspace/);
  expect(equipped.tools.map((tool) => tool.function.name)).toEqual(["read"]);
  expect(JSON.stringify(equipped)).toContain("House rules");
});

test("a state folder is open to one agent at a time", async () => {
  const model = { specificationVersion: "v3", modelId: "unused", doStream() {} };
  const options = { model, stateDir: scratchFolder() };
  const first = await open(options);
  await expect(open(options)).rejects.toThrow("is already open");
  await first.close();
  await (await open(options)).close();
  await expect(open({ model: "openai/gpt", stateDir: null })).rejects.toThrow("AI SDK language model");
  await expect(open({ model })).rejects.toThrow("Set stateDir");
});
