/** What `#websocket` is in a browser. On Node it is the `ws` package. */
export const WebSocket = globalThis.WebSocket;
