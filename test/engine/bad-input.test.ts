import { expect, test } from "vitest";
import { PARAMS } from "../../src/protocol/params.ts";
import { startRig } from "../support/rig.ts";

const base64 = (text, encoding) => Buffer.from(text, encoding).toString("base64");
const attach = (content, mimeType) => ({ attachments: [{ fileName: "a", content, mimeType }] });

test.each([
  ["text over the limit", { message: "é".repeat(51) }, "limits.maxTextBytes"],
  ["a quote over the limit", { quote: "x".repeat(100) }, "limits.maxTextBytes"],
  ["attachments over the limit", attach(base64("x".repeat(101))), "limits.maxAttachmentBytes"],
  ["an attachment that is not base64", attach("data:,x"), "not in base64"],
  ["an empty attachment", attach(""), "is empty"],
  ["text that claims to be an image", attach(base64("hello"), "image/png"), "not a valid image/png"],
  ["text in UTF-16", attach(base64("\ufeffhello", "utf16le")), "text in UTF-8"],
  ["a command with an attachment", { message: "/status", ...attach(base64("x")) }, "takes no attachments"],
  ["a reserved key", { idempotencyKey: "coxswain:1" }, "reserved"],
  ["a key with a line break", { idempotencyKey: "a\nb" }, "idempotencyKey"],
  ["an unknown mode", { queueMode: "later" }, "queueMode"],
])("%s is refused by name, and stores nothing", async (_, params, cause) => {
  const rig = await startRig();
  Object.assign(rig.options.policy.limits, { maxTextBytes: 100, maxAttachmentBytes: 100 });
  await expect(rig.send("hello", params)).rejects.toThrow(cause);
  expect((await rig.call("sessions.list")).sessions).toEqual([]);
});

test("half a surrogate pair never reaches the model", async () => {
  const rig = await startRig();
  await rig.send("cut \ud83d");
  expect(rig.asked().context[0].text).toBe("cut \ufffd");
});

test("an attachment's bytes reach the model unchanged", async () => {
  const rig = await startRig();
  await rig.send("read this", attach(base64("\ufeffone\r\ntwo")));
  const { context, readBlob } = rig.asked();
  expect(Buffer.from(await readBlob(context[0].attachments[0].blob)).toString()).toBe("\ufeffone\r\ntwo");
});

const ANY_PARAMS = { message: "hi", idempotencyKey: "k", id: "k", text: "hi", position: 1, blob: "b" };

test.each(Object.keys(PARAMS))("%s needs a scope, and stays within the caller's prefix", async (method) => {
  const rig = await startRig();
  await rig.send("secret");
  const scopeless = { id: "token:a", role: "owner", scopes: [] };
  await expect(rig.call(method, ANY_PARAMS, scopeless)).rejects.toMatchObject({ code: "forbidden" });

  const fenced = rig.call(method, ANY_PARAMS, { ...scopeless, scopes: ["admin"], sessionPrefix: "team:" });
  if (method === "sessions.list") expect((await fenced).sessions).toEqual([]);
  else await expect(fenced).rejects.toMatchObject({ code: "forbidden" });
});
