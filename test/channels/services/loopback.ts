/**
 * What the three stand-ins share: a loopback server, the chat as its members would see it, and faults
 * on demand. Each refuses what its service is documented to refuse, and lists that in `violations`.
 */
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { WebSocketServer } from "ws";

export const PHOTO = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** `serve` answers with `[status, body, headers]`, and `connected` gets each WebSocket. */
export async function startLoopback(serve, connected = (_socket) => {}) {
  const changes = new EventEmitter().setMaxListeners(0);
  const server = createServer(async (request, response) => {
    const raw = await readText(request).catch(() => undefined);
    if (chat.isDown || raw === undefined) return response.destroy();
    const url = new URL(request.url, chat.url);
    const answer = await serve({ method: request.method, url, headers: request.headers, raw, response });
    chat.changed();
    if (!answer) return response.destroy();
    const [status, body, headers] = answer;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  const sockets = new WebSocketServer({ server, verifyClient: () => !chat.isDown }).on(
    "connection",
    connected,
  );
  await once(server.listen(0, "127.0.0.1"), "listening");

  const chat = {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The bot's: `{ id, place, text, code, buttons, pings, versions, isRemoved }`. */
    messages: [],
    /** By message id: the bot's reactions, as a set of marks. */
    reactions: new Map(),
    /** When each message or edit was asked for. */
    writes: [],
    violations: [],
    isDown: false,
    acceptsToken: true,
    /** One for each coming message or edit: `rate-limit`, `error`, `forbidden` or `lost-answer`. */
    faults: [],
    /** Awaited before a file is served. */
    beforeFile: async () => {},
    /** Awaited before a chat's history is served. A message said with `lostMsAgo` is found only there. */
    beforeHistory: async () => {},
    files: new Map(),
    changed: () => void changes.emit("change"),

    async until(look) {
      for (;;) {
        const found = look();
        if (found) return found;
        await once(changes, "change");
      }
    },
    shown: (place) =>
      chat.messages.filter((message) => !message.isRemoved && (!place || message.place === place)),
    /** A string has to be the message's whole text. */
    sees: (text, place) =>
      chat.until(() =>
        chat.shown(place).find((message) => text.test?.(message.text) ?? message.text === text),
      ),
    marks: (id) => [...(chat.reactions.get(id) ?? [])],
    marked: (id, mark) => chat.until(() => chat.marks(id).join() === mark),

    nextFault() {
      chat.writes.push(performance.now());
      return chat.faults.shift();
    },
    add(id, place, content) {
      chat.messages.push({ id, place, ...content, versions: [content.text] });
    },
    find: (id) => chat.shown().find((message) => message.id === id),
    revise(message, content) {
      Object.assign(message, content).versions.push(content.text);
    },
    async file(id) {
      await chat.beforeFile();
      const file = chat.files.get(id);
      return file ? [200, file.bytes, { "content-type": file.type }] : [404, {}];
    },
    dropConnections() {
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
    },
    async close() {
      chat.dropConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return chat;
}

/** The name under which `places` lists the one that matches. */
export function nameOf(places, matches) {
  return Object.keys(places).find((name) => matches(places[name]));
}
