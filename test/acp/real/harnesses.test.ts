import { join } from "node:path";
import { describe, expect } from "vitest";
import { scratchFolder } from "../../support/cli.ts";
import { runtimeContract } from "../contract.ts";
import { startEngine } from "../engine.ts";
import { RECIPES } from "./recipes.ts";

const programs = process.env.COXSWAIN_TEST_HARNESSES;

describe.skipIf(!programs).each(Object.entries(RECIPES))(
  "the real %s (npm run test:harnesses)",
  (name, recipe) => {
    runtimeContract(async (model, { asks }) => {
      const engine = await startEngine({
        env: { PATH: `${join(programs, "node_modules", ".bin")}:${process.env.PATH}` },
        agents: { [name]: { env: recipe.prepare(scratchFolder(), model.url, asks) } },
      });
      expect(await engine.main.ask(`/acp spawn ${name}`)).toContain("A steer joins its running prompt.");
      const session = engine.session(`agent:main:acp:${name}`);
      const mode = asks ? recipe.asking.mode : recipe.trusting;
      expect(await session.ask(`/acp set-mode ${mode}`)).toContain(`is now ${mode}`);
      return { engine, session, shell: asks ? recipe.asking.shell : recipe.shell };
    });
  },
);
