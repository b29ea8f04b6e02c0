import { ProtocolErrorCode, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

type Send = Parameters<StreamableHTTPClientTransport["send"]>;

/** Fails a call whose stream ends for good with no answer. The SDK would wait out the call's whole timeout. */
export class HttpTransport extends StreamableHTTPClientTransport {
  override send(message: Send[0], options?: Send[1]): Promise<void> {
    if (!("method" in message && "id" in message) || message.method !== "tools/call") {
      return super.send(message, options);
    }
    const error = {
      code: ProtocolErrorCode.InternalError,
      message: "The connection to the MCP server broke during the call, which may have had effects.",
    };
    // If the answer did come, the client has forgotten this id and ignores a second one.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}
