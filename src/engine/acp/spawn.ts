/** `/acp spawn`. The harness is started first, so one that cannot start leaves no session behind. */
import { homedir } from "node:os";
import { resolve } from "node:path";
import { isVacant } from "../../core/harness.ts";
import { excerpt } from "../../core/wording.ts";
import { CoxswainError } from "../../protocol/refusal.ts";
import { keyword } from "../../protocol/words.ts";
import { requireAccess } from "../access.ts";
import type { Engine } from "../engine.ts";
import type { Asked } from "../methods/asked.ts";
import { accepted } from "../methods/outcome.ts";
import type { Harnesses } from "../ports/harness.ts";
import { bindingNote } from "./binding.ts";
import { describeSteering } from "./describe.ts";
import type { Spawn } from "./parse.ts";
import { relayedId } from "./relayed.ts";
import { KEY_PREFIX, spawnedSessions, type Target } from "./target.ts";

/** The keys whose harnesses are starting. Against other nodes, the core's refusal is the guard. */
const starting = new WeakMap<Engine, Set<string>>();

export async function spawn(asked: Asked, harnesses: Harnesses, command: Spawn): Promise<string> {
  const { engine, sessionKey } = asked;
  const others = await spawnedSessions(asked);
  // A crash may have come between the spawn and its reply.
  const made = others.find(({ spawned }) => spawned?.by === relayedId(asked));
  const { key, workspace, harness } = made ?? (await create(asked, harnesses, command, others));
  if (command.bind) await engine.options.store.setNote(bindingNote(sessionKey), key);
  return [
    `Started ${harness.agent} as ${key}, in ${workspace}.`,
    describeSteering(harness),
    command.bind
      ? "This conversation is bound to it until /acp close."
      : `Open that session, or use /acp steer --session ${key} <text>.`,
  ].join("\n");
}

async function create(
  asked: Asked,
  harnesses: Harnesses,
  { agent, cwd = ".", label, bind }: Spawn,
  others: Target[],
): Promise<Pick<Target, "key" | "workspace" | "harness">> {
  const { engine, sessionKey } = asked;
  const namesake = label && others.find((other) => keyword(other.label ?? "") === keyword(label));
  if (namesake) throw new CoxswainError("invalid", `${namesake.key} has that label already. Choose another.`);

  const from = (await engine.peek(sessionKey))?.session.workspace ?? engine.options.policy.workspace;
  const workspace = resolve(from, cwd.replace(/^~(?=$|\/)/, homedir));
  const taken = starting.get(engine) ?? new Set();
  starting.set(engine, taken);
  const key = await takeKey(asked, agent, taken);
  try {
    const { steerable } = await harnesses.open({ sessionKey: key, workspace, binding: { agent } });
    // The harness's own id is stored with the first prompt, as until then it has nothing to load.
    const harness = { agent, steerable };
    const spawned = { by: relayedId(asked), bound: bind ? sessionKey : undefined };
    const name = excerpt(label ?? key.slice(KEY_PREFIX.length), 60);
    accepted(
      await engine.submit(key, { type: "configure-harness", harness, workspace, label: name, spawned }),
    );
    return { key, workspace, harness };
  } catch (error) {
    await harnesses.release(key);
    throw error;
  } finally {
    taken.delete(key);
  }
}

async function takeKey({ engine, caller }: Asked, agent: string, taken: Set<string>): Promise<string> {
  for (let number = 1; ; number++) {
    const key = `${KEY_PREFIX}${agent}${number > 1 ? `-${number}` : ""}`;
    requireAccess(caller, "write", key);
    if (taken.has(key)) continue;
    taken.add(key);
    const state = await engine.peek(key).catch((error) => {
      taken.delete(key);
      throw error;
    });
    if (!state || isVacant(state.session)) return key;
    taken.delete(key);
  }
}
