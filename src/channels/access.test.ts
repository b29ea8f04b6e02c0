import { expect, test } from "vitest";
import { roleOf, textForBot } from "./access.ts";

test.each([
  [{ allowFrom: [] }, undefined],
  [{ allowFrom: ["1"] }, "owner"],
  [{ allowFrom: ["tg:1"] }, "owner"],
  [{ allowFrom: ["2"] }, undefined],
  [{ allowFrom: ["1", "2"] }, "guest"],
  [{ allowFrom: ["1"], owners: ["2"] }, "guest"],
  [{ allowFrom: ["1"], owners: [] }, "guest"],
  [{ allowFrom: [], owners: ["discord:user:1"] }, "owner"],
  [{ allowFrom: ["*"] }, "guest"],
  [{ allowFrom: [], owners: ["*"] }, undefined],
])("under %j, sender 1 is %s", (list, role) => {
  expect(roleOf(list, "1")).toBe(role);
});

test.each([
  ["@Cox.Bot /steer left", "/steer left"],
  ["@cox.bot, hello\nthere", "hello\nthere"],
  ["/stop @cox.bot", "/stop"],
  ["ask @cox.bot about it", "ask @cox.bot about it"],
  ["@cox.bot2 hello", "@cox.bot2 hello"],
  ["@cox.bot", "@cox.bot"],
  ["@cox.bot /weather@other today", undefined],
])("%j, said to the bot, is heard as %j", (text, heard) => {
  expect(textForBot({ text, botName: "cox.bot", direct: false, addressed: true })).toBe(heard);
});

test.each([
  ["stop", undefined],
  ["/weather", undefined],
  ["/Stop!", "/Stop!"],
  ["/queue collect this", "/queue collect this"],
])("%j, said to a group, is heard as %j", (text, heard) => {
  expect(textForBot({ text, botName: "ourbot", direct: false, addressed: false })).toBe(heard);
});
