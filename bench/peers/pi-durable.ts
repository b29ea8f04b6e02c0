import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Embedded } from "../rig/embedded.ts";
import { CHUNK } from "../rig/script.ts";

/** Written beside its `node_modules`, so that Node resolves the packages as it would for their users. */
const IMPORTS = `
export { BACKGROUND_CONTEXT } from "@earendil-works/chord/context";
export { createModels } from "@earendil-works/pi-ai/models";
export { fauxAssistantMessage, fauxProvider } from "@earendil-works/pi-ai/providers/faux";
export { createRegistry, Harness } from "@earendil-works/pi-durable";
export { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
`;

/** On its SQLite storage as it comes, which does not sync a commit, and with pi-ai's own in-process model. */
export async function openPiDurable(folder: string, stateDir: string, chunks: number): Promise<Embedded> {
  writeFileSync(join(folder, "imports.mjs"), IMPORTS);
  const pi = await import(pathToFileURL(join(folder, "imports.mjs")).href);
  const context = pi.BACKGROUND_CONTEXT;
  // It counts four characters as a token.
  const faux = pi.fauxProvider({ tokenSize: { min: CHUNK.length / 4, max: CHUNK.length / 4 } });
  const models = pi.createModels();
  models.setProvider(faux.provider);
  const storage = await pi.openNodeSqliteStorage(join(stateDir, "pi.sqlite"));
  const harness = await pi.Harness.open(storage, { models, registry: pi.createRegistry() }, context);
  const { provider, id: modelId } = faux.getModel();
  const options = { ownership: { kind: "ownerless" }, agent: { model: { provider, modelId } } };

  return {
    async newConversation() {
      const conversation = await harness.createConversation(options, context);
      return async (content) => {
        faux.appendResponses([pi.fauxAssistantMessage(CHUNK.repeat(chunks))]);
        const settled = await (await conversation.submit({ type: "input", content }, context)).wait(context);
        if (settled.status !== "done") throw new Error(`A run ended as ${JSON.stringify(settled)}.`);
      };
    },
    close: () => harness.close(context),
  };
}
