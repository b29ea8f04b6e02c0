import { onTestFinished } from "vitest";
import { configFor, newUser } from "../support/cli.ts";
import { startMockProvider } from "../support/mock-provider.ts";
import { HAS_TMUX, openTerminal, shellQuote } from "../support/tmux.ts";

if (!HAS_TMUX) process.stderr.write("Skipping the terminal UI's tests. Install tmux to run them.\n");

export const RUNS_COMMANDS = { tools: { exec: { mode: "full" } } };

/** A person with a mock model, at a shell prompt in a real terminal. */
export async function atShell({ config = {}, env = {}, columns = 100, rows = 40 } = {}) {
  const mock = await startMockProvider();
  const user = await newUser({ config: configFor(mock, config) });
  const terminal = openTerminal({ cwd: user.workspace, env: { ...user.env, ...env }, columns, rows });
  onTestFinished(async () => {
    terminal.close();
    await user.close();
    await mock.close();
  });

  async function start(args = ["chat"], nodeFlags: string[] = []) {
    await terminal.sees(/shell>\s*$/);
    terminal.enter(`clear; ${shellQuote([process.execPath, ...nodeFlags, user.bin, ...args])}`);
  }
  async function launch(...args: Parameters<typeof start>) {
    await start(...args);
    await terminal.sees("mock/m");
  }
  async function quit() {
    terminal.press("C-d");
    await terminal.sees(/shell>\s*$/);
  }
  return { mock, user, terminal, start, launch, quit };
}

export async function inChat(options?: Parameters<typeof atShell>[0]) {
  const chat = await atShell(options);
  await chat.launch();
  return chat;
}

/** The text of each user message in a request. */
export function said(request) {
  return request.messages.filter(({ role }) => role === "user").map(({ text }) => text);
}
