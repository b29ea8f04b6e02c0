import { describe, expect, it } from "vitest";
import { completions, enterAction } from "./composer.ts";

const status = (mode, more = {}) => ({ queue: { mode, urgency: "next" }, run: { id: "r" }, ...more });

describe("what Enter will do", () => {
  it.each([
    [undefined, "hello", "starts a run"],
    [status("followup", { run: undefined }), "/steer hello", "starts a run"],
    [status("steer"), "hello", "steers at the next step"],
    [status("steer"), "/etc/hosts is wrong", "steers at the next step"],
    [status("followup"), "hello", "runs after this run"],
    [status("followup"), "/Steer: hello", "steers now"],
    [status("interrupt"), "/status", "runs /status"],
    [status("steer"), "/queue followup the docs", "runs after this run"],
    [status("steer", { harness: { steerable: false } }), "/steer hello", "runs after this run"],
    [status("steer", { run: { activity: "approval" } }), "hello", "skips the call, and steers"],
    [status("steer"), "Stop!", "stops the run"],
    [status("steer"), "stop using tabs", "steers at the next step"],
    [status("steer", { pause: "by-request" }), "hello", "waits for /resume"],
    [status("steer", { pause: "failures" }), "hello", "resumes with this message"],
  ])("%#: %j", (state, text, hint) => expect(enterAction(state, text).hint).toBe(hint));
});

describe("completion", () => {
  it.each([
    ["/ST", ["/steer ", "/stop ", "/status "]],
    ["/queue re", ["/queue reset ", "/queue remove "]],
    ["/steer the", []],
    ["/constructor ", []],
    ["a /st", []],
  ])("of %j", (text, expected) => expect(completions(text).map((option) => option.text)).toEqual(expected));
});
