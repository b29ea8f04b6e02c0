/** How long a steer takes to reach the model by each way in, from the moment the service hands it over. */
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { SERVICES } from "../test/channels/services/index.ts";
import type { Figure } from "./figures.ts";
import { timeToModel } from "./rig/contestant.ts";
import { installCoxswain } from "./rig/coxswain.ts";
import { type Model, startModel } from "./rig/model.ts";
import { scripted, streamFor } from "./rig/script.ts";
import { type Server, startServer } from "./rig/server.ts";
import { newSessionKey, TOKEN } from "./rig/socket.ts";
import { median, sample } from "./statistics.ts";
import { suite } from "./suite.ts";

/** Opens a new conversation, and returns the way to send to it. */
type Way = () => (text: string) => Promise<unknown>;

const ROUNDS = { count: 60, warmUps: 10 };
const STEER_AFTER_MS = 60;
const REST_MS = 30;

function bySocket({ socket }: Server): Way {
  return () => {
    const sessionKey = newSessionKey();
    return (message) =>
      socket.call("chat.send", { sessionKey, message, idempotencyKey: crypto.randomUUID() });
  };
}

function byHttp({ port }: Server): Way {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  return () => {
    const path = `/v1/sessions/${newSessionKey()}/inputs`;
    return async (message) => {
      const post = request({ host: "127.0.0.1", port, path, method: "POST", headers });
      const [response] = await once(post.end(JSON.stringify({ message })), "response");
      if (response.resume().statusCode !== 201) throw new Error(`HTTP answered ${response.statusCode}.`);
    };
  };
}

function byChat(chat: Awaited<ReturnType<typeof SERVICES.telegram>>): Way {
  return () => {
    const place = crypto.randomUUID();
    chat.addDirectChat(place);
    return async (text) => chat.say(text, { place });
  };
}

/** Each sample has a new session, so that no steer waits for its ration of cuts. */
async function steer(model: Model, way: Way): Promise<number> {
  const send = way();
  const mark = model.mark();
  await Promise.all([send(scripted({ ...streamFor(10_000), mark: mark.id })), mark.seen]);
  await delay(STEER_AFTER_MS);
  const ms = await timeToModel(model, (text) => send(`/steer ${text}`));
  await delay(REST_MS);
  return ms;
}

await suite(import.meta.url, async (): Promise<Figure[]> => {
  const model = await startModel();
  const chats = await Promise.all([SERVICES.telegram(), SERVICES.slack(), SERVICES.discord()]);
  const [telegram, slack, discord] = chats;
  const channels = Object.fromEntries(
    chats.map(({ name, config, people }) => [name, { ...config, allowFrom: [people.Ann] }]),
  );
  const server = await startServer(await installCoxswain(model, { channels }));
  await discord.until(discord.hasSession);

  const ways = Object.entries({
    WebSocket: bySocket(server),
    HTTP: byHttp(server),
    Telegram: byChat(telegram),
    Slack: byChat(slack),
    Discord: byChat(discord),
  });
  // The ways take turns, so that a change in the machine's load falls on all alike.
  const rounds = await sample(ROUNDS, () =>
    sample({ count: ways.length }, (index) => steer(model, ways[index][1])),
  );
  await server.stop();
  model.close();
  await Promise.all(chats.map((chat) => chat.close()));

  const [socket, ...others] = ways.map(([name], index) => ({
    name,
    value: median(rounds.map((round) => round[index])),
  }));
  return others.map(({ name, value }) => ({
    measure: `Steer through ${name}, p50`,
    unit: "ms",
    value,
    against: socket,
    target: { within: 2 },
  }));
});
