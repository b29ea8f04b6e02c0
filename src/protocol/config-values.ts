/** The kinds of value that the sections of the config are made of. */
import * as z from "zod";

/** An object whose keys are all known. The complaint about any other key is the list of these. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? Object.keys(shape).join(", ") : undefined),
  });
}

/** One of `words`, in any letter case. */
export function word<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words),
  );
}

/** A whole number. It may be in quotes, as one that comes from the environment has to be. */
export function count(least: number, most = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value),
    z.int().min(least).max(most),
  );
}

export const text = z.string().trim().min(1, "must not be empty");
export const texts = z.array(text);
export const variables = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean()]).transform(String),
);
export const httpUrl = z.url({ protocol: /^https?$/, error: "must start with http:// or https://" });

/** A chat service's id for a person. A number with too many digits was already rounded when it was read. */
export const personId = z.union([text, z.int().transform(String)], {
  error: 'must be an id. Put a long number in quotes, such as "123456789012345678"',
});
