import http, { type IncomingMessage } from "node:http";
import https from "node:https";

/**
 * As much of `fetch` as the provider packages use, on Node's keep-alive agents. It takes less CPU,
 * sets no time limit of its own, and follows no redirect, so a key goes only where it was meant to.
 */
export function httpFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const url = new URL(String(input));
  const headers = Object.fromEntries(new Headers(init.headers));
  const { method, body, signal } = init;

  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    let answered = false;
    const request = (url.protocol === "https:" ? https : http).request(url, { method, headers });
    const abort = (): void => void request.destroy(signal?.reason);
    signal?.addEventListener("abort", abort);
    request.on("close", () => signal?.removeEventListener("abort", abort));

    request.on("response", (message) => {
      answered = true;
      // `Response` throws on a status that allows no body.
      Promise.resolve(message).then(responseOf).then(resolve, reject);
    });
    request.on("error", (error: NodeJS.ErrnoException) => {
      // The server closed an idle connection just as we took it up again.
      const stale = request.reusedSocket && !answered && error.code === "ECONNRESET";
      if (stale) resolve(httpFetch(input, init));
      else reject(error);
    });
    request.end(body);
  });
}

function responseOf(message: IncomingMessage): Response {
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      message.on("data", (chunk: Buffer) => controller.enqueue(chunk));
      message.on("end", () => controller.close());
      message.on("error", (error) => controller.error(error));
    },
    cancel() {
      message.removeAllListeners("data").removeAllListeners("end").destroy();
    },
  });
  const headers = Object.entries(message.headers).map(([name, value]): [string, string] => [
    name,
    `${value}`,
  ]);
  return new Response(body, { status: message.statusCode, statusText: message.statusMessage, headers });
}
