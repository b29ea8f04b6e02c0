import { LRUCache } from "lru-cache";
import type { Session } from "../core/state.ts";
import { digestOf } from "./digest.ts";
import type { EngineOptions } from "./options.ts";
import type { Setup } from "./ports/runtime.ts";

export interface NamedSetup {
  id: string;
  setup: Setup;
  notices: string[];
}

/**
 * System prompts and tool lists, stored once under their digest. A session names the one that it
 * began with, and gets the same bytes after a restart or an edit to AGENTS.md.
 */
export class Setups {
  readonly #options: EngineOptions;
  readonly #stored = new LRUCache<string, Promise<Setup>>({ max: 256 });

  constructor(options: EngineOptions) {
    this.#options = options;
  }

  async of(session: Session): Promise<NamedSetup> {
    const id = session.context.setup;
    const setup = id === undefined ? undefined : await (this.#stored.get(id) ?? this.#read(id));
    return id !== undefined && setup ? { id, setup, notices: [] } : this.#make(session);
  }

  async #read(id: string): Promise<Setup | undefined> {
    const json = await this.#options.store.getNote(`setup:${id}`);
    if (json === undefined) return undefined;
    const setup: Setup = JSON.parse(json);
    this.#stored.set(id, Promise.resolve(setup));
    return setup;
  }

  async #make({ workspace, parent }: Session): Promise<NamedSetup> {
    const { runtime, tools, store } = this.#options;
    const place = { workspace, depth: parent?.depth ?? 0 };
    const [system, listed] = await Promise.all([runtime.systemPrompt(place), tools.list(place)]);
    const made: Setup = { system, tools: listed.tools };
    const json = JSON.stringify(made);
    const id = digestOf(json);

    const stored = this.#stored.get(id) ?? store.setNote(`setup:${id}`, json).then(() => made);
    this.#stored.set(id, stored);
    try {
      return { id, setup: await stored, notices: listed.notices };
    } catch (error) {
      this.#stored.delete(id);
      throw error;
    }
  }
}
