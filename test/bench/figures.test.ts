import { expect, test } from "vitest";
import { verdictOf } from "../../bench/figures.ts";
import { spreadOf } from "../../bench/statistics.ts";

test.each([
  ["ms", 10, 20, { timesBetter: 2 }, "met"],
  ["ms", 11, 20, { timesBetter: 2 }, "MISSED"],
  ["runs/s", 20, 10, { timesBetter: 2 }, "met"],
  ["runs/s", 10, 20, { timesBetter: 2 }, "MISSED"],
  ["MB", 19, 10, { within: 2 }, "met"],
  ["MB", 21, 10, { within: 2 }, "MISSED"],
  ["ms", 14, 10, { addsAtMost: 5 }, "met"],
  ["ms", 16, 10, { addsAtMost: 5 }, "MISSED"],
  ["", 1, undefined, { atMost: 0 }, "MISSED"],
  ["ms", 1, undefined, { timesBetter: 2 }, "not judged"],
] as const)("in %j, %d against %s with the target %j: %s", (unit, value, other, target, verdict) => {
  expect(verdictOf({ measure: "", unit, value, against: { name: "peer", value: other }, target })).toBe(
    verdict,
  );
});

test("percentiles are by nearest rank, and there are none of nothing", () => {
  const samples = Array.from({ length: 200 }, (_, index) => 200 - index);
  expect(spreadOf(samples)).toEqual({ p50: 100, p95: 190, p99: 198, max: 200 });
  expect(() => spreadOf([])).toThrow("Nothing was measured");
});
