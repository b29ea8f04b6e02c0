/** Discord: events from its gateway, and REST for the rest. The REST library follows the rate-limit headers. */
import { DiscordAPIError, REST } from "@discordjs/rest";
import {
  type APIInteraction,
  type APIMessage,
  ApplicationFlags,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  GatewayIntentBits,
  InteractionResponseType,
  Routes,
} from "discord-api-types/v10";
import * as z from "zod";
import type { Notes } from "../../engine/ports/notes.ts";
import {
  type Channel,
  type Fault,
  HISTORY_PAGE,
  type Incoming,
  type Listener,
  type Mark,
} from "../channel.ts";
import { REQUEST_TIMEOUT_MS, within } from "../timing.ts";
import { unreachable } from "../unreachable.ts";
import { Position } from "./position.ts";
import { type Bot, NATIVE_COMMANDS, readInteraction, readMessage } from "./read.ts";
import { holdSocket } from "./socket.ts";
import { PAGE_SIZE, write } from "./write.ts";

export interface DiscordSettings {
  token: string;
  apiRoot?: string;
}

type Call = (
  method: "get" | "post" | "put" | "patch" | "delete",
  route: `/${string}`,
  body?: unknown,
  query?: Record<string, string>,
) => Promise<unknown>;

const EMOJI: Record<Mark, string> = { waiting: "⏳", delivered: "👀", answered: "✅", unanswered: "❌" };

const HAS_ID = z.object({ id: z.string() });
const BOT = HAS_ID.extend({ username: z.string() });
const APPLICATION = HAS_ID.extend({ flags: z.number().default(0) });
const MESSAGES = z.array(z.custom<APIMessage>());
const ECHOED = z.object({ interaction: z.object({ response_message_id: z.string() }) });

const INTENTS = GatewayIntentBits.Guilds | GatewayIntentBits.GuildMessages | GatewayIntentBits.DirectMessages;
const MAY_READ_CONTENT =
  ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;
/** After this many tries that never got through, the saved session's address is taken to be gone. */
const MOST_RESUMES = 5;

export function openDiscord(settings: DiscordSettings, notes: Notes, signal: AbortSignal): Channel {
  const token = settings.token.replace(/^Bot\s+/i, "");
  const api = settings.apiRoot?.replace(/\/$/, "") ?? "https://discord.com/api";
  const rest = new REST({ api, retries: 0, timeout: REQUEST_TIMEOUT_MS });
  signal.addEventListener("abort", () => {
    rest.clearHashSweeper();
    rest.clearHandlerSweeper();
  });
  const call: Call = (method, route, body, query) =>
    within(2 * REQUEST_TIMEOUT_MS, signal, (deadline) =>
      // The library forgets its token at the first 401.
      rest.setToken(token)[method](route, { body, query: new URLSearchParams(query), signal: deadline }),
    );
  const identify = async (): Promise<Bot> => BOT.parse(await call("get", Routes.user()));
  let failedResumes = 0;

  return {
    name: "discord",
    pageSize: PAGE_SIZE,
    // Discord gives its limits in headers, which the library obeys. These gaps only keep drafts from using them up.
    gaps: { chatMs: () => 1000, messageMs: 0, draftMs: 100, reactionMs: 100 },
    check: async () => (await identify()).username,
    async listen(listener, until) {
      const bot = await identify();
      const application = APPLICATION.parse(await call("get", Routes.currentApplication()));
      const warn = (error: unknown): void => {
        if (!until.aborted) listener.warn(explain(error).message);
      };
      call("put", Routes.applicationCommands(application.id), NATIVE_COMMANDS).catch(warn);

      const position = new Position(notes, bot.id);
      if (failedResumes++ < MOST_RESUMES) await position.restore();
      const socket = {
        token,
        rest,
        position,
        // Asking for an intent that the app was not given would close the connection.
        intents: application.flags & MAY_READ_CONTENT ? INTENTS | GatewayIntentBits.MessageContent : INTENTS,
        connected() {
          failedResumes = 0;
          listener.connected(bot.username, ({ chat }) => history(chat, bot, call));
        },
        dropped: () => listener.warn("The connection to Discord was lost. Resuming it."),
        dispatch(event: GatewayDispatchPayload) {
          const hearing = hear(event, bot, call, listener, warn);
          if (hearing) position.passAfter(event.s, hearing).catch(warn);
        },
      };
      await holdSocket(socket, until).finally(() => position.save());
    },
    async send({ chat }, message, nonce) {
      const body = { ...write(message), nonce, enforce_nonce: true };
      return HAS_ID.parse(await call("post", Routes.channelMessages(chat), body)).id;
    },
    async edit({ chat }, id, message) {
      await call("patch", Routes.channelMessage(chat, id), write(message));
    },
    async remove({ chat }, id) {
      await call("delete", Routes.channelMessage(chat, id));
    },
    async react({ chat }, id, mark, previous) {
      await call("put", Routes.channelMessageOwnReaction(chat, id, EMOJI[mark]));
      if (previous) await call("delete", Routes.channelMessageOwnReaction(chat, id, EMOJI[previous]));
    },
    explain,
  };
}

function hear(
  event: GatewayDispatchPayload,
  bot: Bot,
  call: Call,
  listener: Listener,
  warn: (error: unknown) => void,
): Promise<void> | undefined {
  if (event.t === GatewayDispatchEvents.MessageCreate) {
    const incoming = readMessage(event.d, bot);
    return incoming && listener.hear(incoming);
  }
  if (event.t !== GatewayDispatchEvents.InteractionCreate) return undefined;

  const incoming = readInteraction(event.d, bot, async (page) => {
    const data = write({ page, buttons: [] });
    const answer = await respond(call, event.d, {
      type: InteractionResponseType.ChannelMessageWithSource,
      data,
    });
    return ECHOED.parse(answer).interaction.response_message_id;
  });
  if (incoming?.source.kind !== "button") return incoming && listener.hear(incoming);
  return listener.hear(incoming).then(() => {
    respond(call, event.d, { type: InteractionResponseType.DeferredMessageUpdate }).catch(warn);
  });
}

/** The latest page. With `after`, Discord would give the earliest, and leave out a `/stop` behind it. */
async function history(chat: string, bot: Bot, call: Call): Promise<Incoming[]> {
  const page = await call("get", Routes.channelMessages(chat), undefined, { limit: String(HISTORY_PAGE) });
  return MESSAGES.parse(page).flatMap((message) => readMessage(message, bot) ?? []);
}

function respond(call: Call, { id, token }: APIInteraction, response: object): Promise<unknown> {
  return call("post", Routes.interactionCallback(id, token), response, { with_response: "true" });
}

function explain(error: unknown): Fault {
  if (!(error instanceof DiscordAPIError)) return unreachable("Discord", error);
  if (error.status === 401) {
    const message =
      "Discord does not know this token. Correct channels.discord.token: the app's Bot page has it.";
    return { kind: "passing", message };
  }
  const advice = error.status === 403 ? " Check the bot's permissions in that channel." : "";
  return { kind: "refused", message: `Discord answered "${error.message}".${advice}` };
}
