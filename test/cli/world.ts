import { onTestFinished } from "vitest";
import { configFor, newUser } from "../support/cli.ts";
import { startMockProvider } from "../support/mock-provider.ts";

/** A user with no config. */
export async function newcomer(options = {}) {
  const user = await newUser(options);
  onTestFinished(() => user.close());
  return user;
}

/** A user whose config names a mock model, with `more` added. */
export async function withModel(more = {}, mockOptions = {}) {
  const mock = await startMockProvider(mockOptions);
  onTestFinished(() => mock.close());
  return { mock, user: await newcomer({ config: configFor(mock, more) }) };
}

export const userTexts = (request) =>
  request.messages.filter(({ role }) => role === "user").map(({ text }) => text);
