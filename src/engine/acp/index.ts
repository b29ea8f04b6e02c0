import { usageOf } from "../../protocol/parse-command.ts";
import type { Asked } from "../methods/asked.ts";

/** Carries out `/acp <args>`, and resolves to its reply. */
export async function runAcpCommand({ engine }: Asked, _args: string): Promise<string> {
  return engine.options.harnesses ? usageOf("acp") : "This engine has no harnesses.";
}
