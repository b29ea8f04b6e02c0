/** An ACP harness. It may take a steer, decline it or leave it in doubt, and may ignore a cancel. */
import type { PromptOutcome } from "../../../src/core/outcomes.ts";
import type { Harnesses, HarnessRequest, PromptListener } from "../../../src/engine/ports/harness.ts";
import type { Input } from "../history.ts";
import type { Host } from "../host.ts";

export function simulatedHarnesses(host: Host): Harnesses {
  const { world } = host;
  const { random } = world;
  const opened = { sessionId: "sim", steerable: random.chance(0.8) };
  /** By session, the steers that the running prompt has taken. It reads them only if it finishes. */
  const injected = new Map<string, HarnessRequest[]>();

  function give(request: HarnessRequest): void {
    const log = world.history.log(request.sessionKey);
    const inputs = inputsOf(host, request);
    world.trace?.(host.name, `has the harness of ${log.key} read ${inputs.map(({ receipt }) => receipt.id)}`);
    world.saw("harnessRead", { host, log, inputs, isResumed: request.resumed === true });
    for (const [index, input] of inputs.entries()) {
      input.seen = request.inputs[index].text;
      input.wasResumed ||= request.resumed;
    }
  }

  return {
    async prompt(request, listener, signal) {
      await host.sleep(random.pick([0, 5, 200]));
      if (signal.aborted) return { end: "cancelled" };
      if (world.suffers("providerFault")) return { end: "failed", message: "A simulated failure to start." };
      const steers: HarnessRequest[] = [];
      injected.set(request.sessionKey, steers);
      listener.opened(opened);
      give(request);
      const outcome = await work(host, listener, signal);
      if (injected.get(request.sessionKey) === steers) injected.delete(request.sessionKey);
      if (outcome.end === "finished" && !signal.aborted) steers.forEach(give);
      return outcome;
    },
    async offer(request) {
      const steers = injected.get(request.sessionKey);
      const outcome = steers ? random.weighted({ injected: 4, declined: 2, unknown: 1 }) : "declined";
      if (outcome === "injected") steers?.push(request);
      await host.sleep(random.pick([0, 5, 300, 2000]));
      return outcome;
    },
    names: () => ["sim"],
    open: () => host.sleep(random.pick([0, 50])).then(() => opened),
    release: async () => {},
    doctor: async () => "",
    close: async () => {},
  };
}

async function work(host: Host, listener: PromptListener, signal: AbortSignal): Promise<PromptOutcome> {
  const { world } = host;
  const { random } = world;
  const obeys = random.chance(0.7);
  const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
  for (let turns = random.between(1, 3); turns > 0; turns--) {
    const id = world.name("h");
    const callsTool = random.chance(0.4);
    listener.delta("text", id);
    if (callsTool) listener.callStarted({ id, name: "edit", title: id, args: {} });
    if (callsTool && random.chance(0.3))
      await Promise.race([listener.ask({ tool: "edit", title: id }), aborted]);
    await Promise.race([host.sleep(random.pick([1, 40, 600, 4000])), ...(obeys ? [aborted] : [])]);
    if (signal.aborted) return { end: obeys ? "cancelled" : "finished" };
    if (callsTool) listener.callEnded(id, { outcome: "done", text: `${id} done` });
  }
  return world.suffers("providerFault")
    ? { end: "failed", message: "A simulated failure." }
    : { end: "finished" };
}

/** A harness is given no ids, so it knows an input by its text. */
function inputsOf({ world }: Host, { sessionKey, inputs }: HarnessRequest): Input[] {
  const log = world.history.log(sessionKey);
  return inputs.flatMap(({ text }) => log.where((_, input) => input.texts.includes(text)).slice(0, 1));
}
