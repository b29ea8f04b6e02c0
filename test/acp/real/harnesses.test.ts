import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../../support/cli.ts";
import { startMockProvider } from "../../support/mock-provider.ts";
import { isTitleRequest, runtimeContract } from "../contract.ts";
import { startEngine } from "../engine.ts";
import { RECIPES } from "./recipes.ts";

const programs = process.env.COXSWAIN_TEST_HARNESSES;

async function start(name, model, { asks }) {
  const recipe = RECIPES[name];
  const engine = await startEngine({
    env: { PATH: `${join(programs, "node_modules", ".bin")}:${process.env.PATH}` },
    agents: { [name]: { env: recipe.prepare(scratchFolder(), model.url, asks) } },
  });
  expect(await engine.main.ask(`/acp spawn ${name}`)).toContain("A steer joins its running prompt.");
  const session = engine.session(`agent:main:acp:${name}`);
  const mode = asks ? recipe.asking.mode : recipe.trusting;
  expect(await session.ask(`/acp set-mode ${mode}`)).toContain(`is now ${mode}`);
  return { engine, session, shell: asks ? recipe.asking.shell : recipe.shell };
}

describe.skipIf(!programs)("npm run test:harnesses", () => {
  describe.each(Object.keys(RECIPES))("the real %s", (name) => {
    runtimeContract((model, options) => start(name, model, options));
  });

  it("shows Claude Code's change to a file as a diff, on the model that was chosen", async () => {
    const model = await startMockProvider();
    onTestFinished(() => model.close());
    const { engine, session } = await start("claude", model, { asks: false });
    const calls = [
      [{ call: "Write", args: { file_path: join(engine.workspace, "a.txt"), content: "new\n" } }],
    ];
    model.onRequest((request) => (isTitleRequest(request) ? "Title" : (calls.shift() ?? "Done.")));
    expect(await session.ask("/acp model Sonnet")).toContain("is now sonnet");
    await session.ask("write it");
    expect(await session.entry(({ type }) => type === "result")).toMatchObject({
      title: expect.stringContaining("a.txt"),
      diff: expect.stringContaining("+new"),
    });
    expect(model.requests.findLast((request) => !isTitleRequest(request)).model).toContain("sonnet");
  });
});
