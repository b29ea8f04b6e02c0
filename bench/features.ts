/** Every feature through every interface, at its usual size and at ten times that. */
import type { Session } from "../src/client/client.ts";
import { bytesSent } from "./features/bytes.ts";
import { FEATURES, type Feature } from "./features/catalog.ts";
import { INTERFACES, type Interface } from "./features/interfaces.ts";
import type { Figure } from "./figures.ts";
import { type Model, startModel } from "./rig/model.ts";
import { newSessionKey } from "./rig/socket.ts";
import { sample, timed } from "./statistics.ts";
import { suite } from "./suite.ts";

const GROWTH = 10;

/** A call that fails is quick, and would pass for a good result. */
async function checkCalls(session: Session): Promise<void> {
  const { entries } = await session.history();
  const failed = entries.find((entry) => entry.type === "result" && entry.outcome !== "done");
  if (failed) throw new Error(`A tool call failed: ${JSON.stringify(failed).slice(0, 500)}`);
}

async function measure(feature: Feature, model: Model, via: Interface, viaName: string): Promise<Figure> {
  const time = async (size: number): Promise<number> => {
    const session = via.client.session(newSessionKey());
    const ms = await timed(await feature.prepare({ size, model, via, session }));
    await checkCalls(session);
    await session.stop();
    return ms;
  };
  const large = feature.usual * GROWTH;
  const pairs = await sample({ count: 3 }, async () => ({
    usual: await time(feature.usual),
    large: await time(large),
  }));
  return {
    measure: `${feature.name.replace("#", large.toLocaleString("en"))}, ${viaName}`,
    unit: "ms",
    value: Math.min(...pairs.map((pair) => pair.large)),
    against: { name: "A tenth of it", value: Math.min(...pairs.map((pair) => pair.usual)) },
    target: { within: GROWTH },
  };
}

await suite(import.meta.url, async () => {
  const model = await startModel();
  const interfaces = await Promise.all(
    Object.entries(INTERFACES).map(async ([name, open]) => ({ name, via: await open(model) })),
  );
  const figures: Figure[] = [];
  for (const feature of FEATURES) {
    for (const { name, via } of interfaces) figures.push(await measure(feature, model, via, name));
  }
  await Promise.all(interfaces.map(({ via }) => via.close()));
  figures.push(...(await bytesSent(model)));
  model.close();
  return figures;
});
