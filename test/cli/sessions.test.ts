import { mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/mock-provider.ts";
import { withModel } from "./world.ts";

test.each(["running", "stopped"])(
  "a %s gateway's sessions are listed, exported and deleted",
  async (state) => {
    const { mock, user } = await withModel();
    const gateway = await user.gateway();
    mock.script("An answer.");
    await user.run(["send", "--session", "old", "A question?"]);
    await user.run(["send", "--session", "new", "hi"]);
    if (state === "stopped") await gateway.kill();

    expect((await user.run(["sessions"])).stdout).toMatch(
      /^SESSION.*\nnew +idle.*\nold +idle.*A question\?\n$/,
    );
    expect((await user.run(["sessions", "export", "old"])).stdout).toBe(
      "# old\n\n## User\n\nA question?\n\n## Assistant\n\nAn answer.\n\n",
    );
    const lines = (await user.run(["sessions", "export", "old", "--json"])).stdout.trim().split("\n");
    expect(lines.map((line) => JSON.parse(line).type)).toEqual([
      "session",
      "input",
      "reply",
      "run-end",
      "receipt",
    ]);

    expect((await user.run(["sessions", "delete", "old"])).code).toBe(0);
    expect(await user.run(["sessions", "export", "old"])).toMatchObject({ code: 1, stdout: "" });
    expect(JSON.parse((await user.run(["sessions", "--json"])).stdout)).toMatchObject([
      { sessionKey: "new" },
    ]);
  },
);

test("a backup taken mid-run is private, and a gateway on it finishes the run", async () => {
  const { mock, user } = await withModel();
  const gateway = await user.gateway();
  mock.script([gate()]);
  await user.run(["steer", "the task"]);
  await mock.request(0);
  expect((await user.run(["sessions", "backup", "copy.db"])).code).toBe(0);
  expect((await user.run(["sessions", "backup", "copy.db"])).stderr).toContain("exists");
  await gateway.kill();

  const [copy, restored] = [join(user.workspace, "copy.db"), join(user.home, "restored")];
  expect(statSync(copy).mode & 0o777).toBe(0o600);
  mkdirSync(restored);
  renameSync(copy, join(restored, "coxswain.db"));

  // Looking at a stopped gateway's sessions neither resumes nor pauses them.
  await user.run(["sessions", "export", "--state-dir", restored]);
  expect(mock.count()).toBe(1);
  await user.gateway(["--state-dir", restored]);
  expect((await mock.request(1)).lastUserText).toBe("the task");
});
