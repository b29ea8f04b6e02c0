import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A network between a client and a loopback port, which a test can break. */
export async function startRelay(port) {
  const sockets = new Set();
  const relay = {
    url: "",
    connections: 0,
    /** New connections are refused. */
    isDown: false,
    /** Bytes in these directions vanish: `up` to the gateway, `down` to the client. */
    losing: new Set(),
    /** The link breaks when this many more bytes have crossed it, even within a frame. */
    bytesLeft: Infinity,
    cut() {
      relay.losing.clear();
      relay.bytesLeft = Infinity;
      for (const socket of sockets) socket.destroy();
    },
  };

  function carry(from, to, direction) {
    sockets.add(from.setNoDelay());
    from.on("error", () => {});
    from.on("close", () => sockets.delete(from) && to.destroy());
    from.on("data", (bytes) => {
      if (relay.losing.has(direction)) return;
      to.write(bytes.subarray(0, relay.bytesLeft));
      relay.bytesLeft -= bytes.length;
      if (relay.bytesLeft <= 0) relay.cut();
    });
  }

  const server = createServer((client) => {
    relay.connections++;
    if (relay.isDown) return void client.destroy();
    const upstream = connect(port, "127.0.0.1");
    carry(client, upstream, "up");
    carry(upstream, client, "down");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  relay.url = `ws://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.close();
    relay.cut();
  });
  return relay;
}
