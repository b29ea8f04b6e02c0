import fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets } from "./secrets.ts";

test("text is redacted the same way however it is split", () => {
  const values = ["abababab", "ababababcd", "bcd.*bcd.*", "aaaaaaaa"];
  const secrets = new Secrets(values);
  const texts = fc
    .array(fc.constantFrom(...values, "a", "ab", "cd", ".*", " "))
    .map((parts) => parts.join(""));

  const property = fc.property(texts, fc.infiniteStream(fc.integer({ min: 1, max: 14 })), (text, sizes) => {
    const stream = secrets.stream();
    let redacted = "";
    for (let at = 0; at < text.length; ) {
      const size = sizes.next().value;
      redacted += stream.write(text.slice(at, at + size));
      at += size;
    }
    redacted += stream.end();
    expect(redacted).toBe(secrets.redact(text));
    expect(secrets.occurIn(redacted)).toBe(false);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a placeholder key is kept from commands, but does not garble text", () => {
  const secrets = new Secrets(["ollama", ""]);
  expect(secrets.redact("ollama serve")).toBe("ollama serve");
  expect(secrets.scrub({ KEY: "ollama", EMPTY: "", PATH: "/opt/ollama" })).toEqual({
    EMPTY: "",
    PATH: "/opt/ollama",
  });
});
