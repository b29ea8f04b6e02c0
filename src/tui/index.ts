import { showEarlyInput } from "./early-input.ts";
import type { TuiOptions } from "./options.ts";

export { runLineChat } from "./line-chat.ts";
export { neutralize } from "./neutralize.ts";
export type { ChatOptions, LineChatOptions, LinkSource, TuiOptions } from "./options.ts";

/** The full-screen chat, for a terminal on standard input and output. Resolves when the person quits. */
export async function runTui(options: TuiOptions): Promise<void> {
  await showEarlyInput();
  const { Chat } = await import("./chat.ts");
  await new Chat(options).run();
}
