import { describe } from "vitest";
import { runAgentLoop } from "./agent-loop.ts";
import { runtimeContract } from "./contract.ts";
import { startEngine, withMock } from "./engine.ts";

const shell = (command) => ({ call: "exec", args: { command } });

describe("the built-in runtime", () => {
  runtimeContract(async (model, { asks }) => {
    const engine = await startEngine({ model, exec: { mode: asks ? "ask" : "full" } });
    return { engine, session: engine.main, shell };
  });
});

describe("a harness", () => {
  runtimeContract(async (model, { asks }) => {
    const engine = await withMock();
    runAgentLoop(engine.harness, model, { asks });
    await engine.main.ask("/acp spawn mock");
    return { engine, session: engine.acp, shell };
  });
});
