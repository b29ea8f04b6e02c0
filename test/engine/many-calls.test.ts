import { expect, it } from "vitest";
import { startRig } from "../support/rig.ts";

it("starts a reply's reads a few at a time, so that a steer can overtake the rest", async () => {
  const rig = await startRig();
  await rig.send("read everything");
  rig.asked().reply(
    "",
    Array.from({ length: 100 }, (_, index) => ["read", `file ${index}`]),
  );
  await rig.settle();
  await rig.send("/steer only the first");
  for (const launch of [...rig.launches]) launch.end("text");
  await rig.settle();

  const outcomes = rig.asked().context.flatMap((entry) => entry.outcome ?? []);
  expect(outcomes).toEqual([...Array(32).fill("done"), ...Array(68).fill("skipped")]);
});
