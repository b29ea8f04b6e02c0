import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { startRig } from "../support/rig.ts";

const STEERS = 600;

test("each steer aimed at the instant a run ends is delivered once and answered", async () => {
  const rig = await startRig();
  const ways = new Set();

  for (let round = 0; round < STEERS; round++) {
    const sessionKey = `race:${round}`;
    await rig.send("task", { sessionKey });
    const end = () => rig.asked(sessionKey)?.reply("done");
    const steer = () =>
      rig.call("chat.send", { sessionKey, message: round % 4 < 2 ? "/steer S" : "S", idempotencyKey: "s" });

    // Either may go first, by any distance from one microtask to two commits.
    const [first, second] = round % 2 ? [end, steer] : [steer, end];
    const sent = [first()];
    const distance = Math.floor(round / 4) % 30;
    for (let tick = 0; tick < distance; tick++) await (tick < 27 ? undefined : nextTurn());
    sent.push(second());
    await Promise.all(sent);
    for (await rig.settle(); rig.asked(sessionKey); await rig.settle()) end();

    const read = rig.model.requests.at(-1).context.filter((entry) => entry.type === "input");
    expect(read.map(({ text }) => text)).toEqual(["task", "S"]);
    const receipt = await rig.call("inputs.get", { sessionKey, id: "s" });
    expect(receipt.state).toBe("answered");
    ways.add(receipt.runId === "s" ? "started the next run" : "joined the run");
  }
  expect(ways.size).toBe(2);
});

test("in a race between an edit and delivery, the model reads the text that the winner was promised", async () => {
  const rig = await startRig();
  const outcomes = new Set();

  for (let distance = 0; distance < 30; distance++) {
    const sessionKey = `race:${distance}`;
    await rig.send("task", { sessionKey });
    const { id } = await rig.send("/queue followup old", { sessionKey });
    rig.asked(sessionKey).reply("done");
    for (let tick = 0; tick < distance; tick++) await (tick < 27 ? undefined : nextTurn());
    const promised = await rig.call("inputs.edit", { sessionKey, id, text: "new" }).then(
      () => "new",
      (error) => (error.code === "too-late" ? "old" : error),
    );
    await rig.settle();
    expect(rig.asked(sessionKey).context.at(-1).text).toBe(promised);
    outcomes.add(promised);
  }
  expect(outcomes.size).toBe(2);
});
