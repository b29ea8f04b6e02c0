/** A harness session's mode and model. */
import type { ClientContext, LoadSessionResponse, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Choice } from "../../engine/ports/harness.ts";
import { CoxswainError } from "../../protocol/refusal.ts";

export type SettingName = "mode" | "model";

interface Setting extends Choice {
  /** Absent for a mode that the harness offers only through `session/set_mode`. */
  configId?: string;
}

export class Settings {
  readonly #known = new Map<SettingName, Setting>();

  get(name: SettingName): Choice | undefined {
    const setting = this.#known.get(name);
    return setting && { current: setting.current, available: setting.available };
  }

  learn({ modes, configOptions }: LoadSessionResponse): void {
    if (modes) {
      const available = modes.availableModes.map(({ id }) => id);
      this.#known.set("mode", { current: modes.currentModeId, available });
    }
    for (const option of configOptions ?? []) {
      const name = option.category === "mode" ? "mode" : option.category === "model" ? "model" : undefined;
      if (!name || option.type !== "select") continue;
      const values = option.options.flatMap((each) => ("group" in each ? each.options : each));
      const available = values.map(({ value }) => value);
      this.#known.set(name, { current: option.currentValue, available, configId: option.id });
    }
  }

  update(update: SessionUpdate): void {
    if (update.sessionUpdate === "config_option_update") this.learn(update);
    const mode = this.#known.get("mode");
    if (mode && update.sessionUpdate === "current_mode_update") mode.current = update.currentModeId;
  }

  async set(agent: ClientContext, sessionId: string, name: SettingName, wanted: string): Promise<void> {
    const setting = this.#known.get(name);
    if (!setting) throw new CoxswainError("invalid", `This harness offers no choice of ${name}.`);
    const { current, available, configId } = setting;
    const value = available.find((each) => each.toLowerCase() === wanted.toLowerCase());
    if (value === undefined) {
      throw new CoxswainError(
        "invalid",
        `There is no ${name} "${wanted}". Choose from: ${available.join(", ")}.`,
      );
    }
    if (value === current) return;
    if (configId === undefined) await agent.request("session/set_mode", { sessionId, modeId: value });
    else this.learn(await agent.request("session/set_config_option", { sessionId, configId, value }));
    setting.current = value;
  }
}
