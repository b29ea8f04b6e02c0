import { startDiscord } from "./discord.ts";
import { startSlack } from "./slack.ts";
import { startTelegram } from "./telegram.ts";

export const SERVICES = { telegram: startTelegram, slack: startSlack, discord: startDiscord };
