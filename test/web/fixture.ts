/** Each test gets the built command as a gateway, a mock model and a page that is signed in. */
import { afterAll, test as base, expect, onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { connectRemote } from "../../src/client/remote.ts";
import { configFor, newUser } from "../support/cli.ts";
import { startMockProvider } from "../support/mock-provider.ts";
import { CHROMIUM, launchBrowser } from "./browser.ts";

if (!CHROMIUM) process.stderr.write("Skipping the web UI's tests. Put chromium on PATH to run them.\n");

export const test = base.skipIf(!CHROMIUM);

let browser: ReturnType<typeof launchBrowser> | undefined;
afterAll(async () => {
  await (await browser)?.close();
  browser = undefined;
});

export const ANY_COMMAND = { tools: { exec: { mode: "full" } } };

export async function openApp({ config = {}, context = {}, signedIn = true } = {}) {
  const mock = await startMockProvider();
  const user = await newUser({ config: configFor(mock, config) });
  const gateway = await user.gateway();
  const remote = connectRemote({ url: gateway.url, token: gateway.token });
  browser ??= launchBrowser();
  const page = await (await browser).newPage({ viewport: { width: 1280, height: 800 }, ...context });
  page.setDefaultTimeout(20_000);

  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  const addresses: string[] = [];
  page.on("request", (request) => addresses.push(request.url()));
  page.on("websocket", (socket) => addresses.push(socket.url()));

  onTestFinished(async () => {
    await page.close();
    remote.close();
    await user.close();
    await mock.close();
    expect(faults).toEqual([]);
    expect(mock.rejections).toEqual([]);
    const elsewhere = addresses.filter(
      (url) => !url.startsWith("data:") && new URL(url).host !== `127.0.0.1:${gateway.port}`,
    );
    expect(elsewhere).toEqual([]);
  });

  await page.goto(`${gateway.httpUrl}/${signedIn ? `#token=${encodeURIComponent(gateway.token)}` : ""}`);
  const composer = page.getByLabel("Message", { exact: true });
  const conversation = page.getByRole("region", { name: "Conversation" });
  if (signedIn) await conversation.getByText("Give the agent a task").waitFor();

  return {
    mock,
    user,
    gateway,
    page,
    composer,
    conversation,
    client: createClient(remote),
    waiting: page.getByRole("list", { name: "Waiting inputs" }).getByRole("listitem"),
    button: (name, within = page) => within.getByRole("button", { name, exact: true }),
    async send(text, key = "Enter") {
      await composer.fill(text);
      await composer.press(key);
    },
    sees: (text) => conversation.getByText(text).first().waitFor(),
    /** Each row's text, on one line. */
    rows: async () =>
      (await conversation.locator(".row").allTextContents()).map((text) => text.replace(/\s+/g, " ").trim()),
  };
}

/** For what the page shows once an event has reached it. */
export const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 25 });
