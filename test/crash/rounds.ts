import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { Random } from "../simulation/random.ts";
import { configFor, newUser } from "../support/cli.ts";
import { startMockProvider } from "../support/mock-provider.ts";
import { apiOf } from "./api.ts";
import { Load } from "./load.ts";
import { Witness } from "./witness.ts";

/** Kills a real gateway under load, again and again, on one state folder. Throws if a promise is broken. */
export async function killRounds(rounds: number, signal: AbortSignal, onRound?: (round: number) => void) {
  const random = new Random(rounds);
  const mock = await startMockProvider({ record: false });
  const user = await newUser({ config: configFor(mock, { tools: { exec: { mode: "full" } } }) });
  const load = new Load(random, user.workspace);
  const witnesses = new Map<string, Witness>();
  mock.onRequest((request) => (witnesses.get(request.messages[0].text) ?? load).reply(request));
  const resumedAfterMs: number[] = [];

  /** No client connects until the interrupted run has gone on. */
  async function start(witness: Witness | undefined) {
    const spawnedAt = performance.now();
    const gateway = await user.gateway();
    if (witness) resumedAfterMs.push((await witness.resumed()) - spawnedAt);
    return gateway;
  }

  async function run() {
    let witness: Witness | undefined;
    for (let round = 1; round <= rounds; round++) {
      const gateway = await start(witness);
      witness = new Witness(`witness-${round}`, user.workspace);
      witnesses.set(witness.key, witness);
      const kill = witness.begin(apiOf(gateway)).then(async () => {
        await delay(random.between(0, 200));
        assert.equal((await gateway.kill("SIGKILL")).signal, "SIGKILL", gateway.output());
      });
      await Promise.all([load.press(apiOf(gateway)), kill]);
      onRound?.(round);
    }

    const api = apiOf(await start(witness));
    await load.audit(api);
    for (const key of witnesses.keys()) {
      const outcomes = (await api.settled(key)).map(({ kind, state }) => `${kind} ${state}`);
      assert.deepEqual(outcomes, ["message answered", "job answered"]);
    }
    assert.deepEqual(mock.rejections, []);
    return { ...load.counts, resumedAfterMs };
  }

  try {
    return await Promise.race([run(), once(signal, "abort").then(() => Promise.reject(signal.reason))]);
  } finally {
    await user.close();
    await mock.close();
  }
}
