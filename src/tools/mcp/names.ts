import { digest } from "../digest.ts";

/** The least that any of the provider APIs allows. */
const MAX_NAME_LENGTH = 64;
const MAX_SERVER_LENGTH = 24;

export function prefixOf(server: string): string {
  return `mcp__${fit(server, MAX_SERVER_LENGTH, /_{2,}|_$|[^\w-]/g)}__`;
}

/** Valid for every provider. It depends on no other tool's name, so it means the same after a restart. */
export function nameOf(server: string, tool: string): string {
  const prefix = prefixOf(server);
  return prefix + fit(tool, MAX_NAME_LENGTH - prefix.length, /[^\w-]/g);
}

/** A name that has to change gets a digest, which keeps it apart from others that change the same way. */
function fit(name: string, maxLength: number, invalid: RegExp): string {
  const valid = name.replace(invalid, "-");
  if (valid === name && name.length <= maxLength) return name;
  return `${valid.slice(0, maxLength - 7)}-${digest(name).slice(0, 6)}`;
}
