import type { ModelRequest } from "../../engine/ports/runtime.ts";
import { callModel } from "./call.ts";
import type { Model } from "./catalog.ts";
import { openModel } from "./dialect.ts";
import { ReplyBuilder } from "./reply.ts";

/**
 * Makes a request that never leaves the process. Importing a provider package is only half of the
 * first request's cost: its schemas and Node's web streams are also built on first use.
 */
export async function rehearse(model: Model, stallTimeoutMs: number): Promise<void> {
  const { endpoint, id, name } = model;
  if (!endpoint) return;
  const offline = async (): Promise<Response> => new Response("data: {}\n\n");
  const standIn: Model = { ...model, open: () => model.open().then(() => openModel(endpoint, id, offline)) };
  const request: ModelRequest = {
    sessionKey: "rehearsal",
    model: name,
    setup: { system: "", tools: [] },
    context: [],
    readBlob: async () => undefined,
    signal: new AbortController().signal,
  };
  await callModel({ model: standIn, request, stallTimeoutMs }, new ReplyBuilder(name, () => {}));
}
