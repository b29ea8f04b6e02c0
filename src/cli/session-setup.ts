/** What `--model` and `--acp` do to a session. Both are commands that the person could have typed. */
import type { Client, Session } from "../client/client.ts";
import { CoxswainError } from "../protocol/refusal.ts";

export async function useModel(session: Session, name: string | undefined): Promise<void> {
  if (name === undefined) return;
  const isInUse = async (): Promise<boolean> =>
    `/${(await session.status()).model}`.toLowerCase().endsWith(`/${name.toLowerCase()}`);
  if (await isInUse()) return;
  const reply = await (await session.send(`/model ${name}`)).answer();
  if (!(await isInUse())) throw new CoxswainError("invalid", reply);
}

export function harnessSessionKey(harness: string): string {
  return `agent:main:acp:${harness.toLowerCase()}`;
}

export async function ensureHarness(client: Client, harness: string): Promise<void> {
  const exists = async (): Promise<boolean> =>
    (await client.session(harnessSessionKey(harness)).status()).harness !== undefined;
  if (await exists()) return;
  const reply = await (await client.session().send(`/acp spawn ${harness}`)).answer();
  if (!(await exists())) throw new CoxswainError("invalid", reply);
}
