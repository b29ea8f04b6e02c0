/** How many bytes a client is sent for one reply, counted by a relay in front of the gateway. */
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { createClient, type Session } from "../../src/client/client.ts";
import type { Figure } from "../figures.ts";
import { connectTo, installCoxswain } from "../rig/coxswain.ts";
import type { Model } from "../rig/model.ts";
import { scripted } from "../rig/script.ts";
import { startServer } from "../rig/server.ts";
import { newSessionKey, openSocket } from "../rig/socket.ts";
import { httpConnection } from "./http.ts";

const CHUNKS = 100;

type Ask = (port: number, text: string) => Promise<unknown>;

const answer = async (session: Session, text: string): Promise<string> => (await session.send(text)).answer();

const CLIENTS: Record<string, Ask> = {
  async WebSocket(port, text) {
    const client = await connectTo({ port });
    await answer(client.session(newSessionKey()), text);
    await client.close();
  },
  HTTP: (port, text) => answer(createClient(httpConnection(port)).session(newSessionKey()), text),
  async "protocol 4 with deltaText"(port, text) {
    const socket = await openSocket(port, ["coxswain-delta-text"]);
    await socket.conversation().run(text);
    socket.close();
  },
};

/** The chunks are spaced out, or the gateway would join them and hide a cost that comes with each. */
async function kilobytesFor(ask: Ask, port: number, chunks: number): Promise<number> {
  let bytes = 0;
  const relay = createServer({ noDelay: true }, (client) => {
    const gateway = connect(port, "127.0.0.1").on("data", (data) => (bytes += data.length));
    pipeline(client, gateway, client, () => {});
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  await ask((relay.address() as AddressInfo).port, scripted({ chunks, everyMs: 1 }));
  relay.close();
  return bytes / 1000;
}

export async function bytesSent(model: Model): Promise<Figure[]> {
  const server = await startServer(await installCoxswain(model), ["coxswain-native"]);
  const figures: Figure[] = [];
  for (const [name, ask] of Object.entries(CLIENTS)) {
    figures.push({
      measure: `Bytes sent for a reply of ${(10 * CHUNKS).toLocaleString("en")} chunks, ${name}`,
      unit: "kB",
      value: await kilobytesFor(ask, server.port, 10 * CHUNKS),
      against: { name: "A tenth of it", value: await kilobytesFor(ask, server.port, CHUNKS) },
      target: { within: 10 },
    });
  }
  await server.stop();
  return figures;
}
