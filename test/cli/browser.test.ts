import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { builtPackage } from "../support/cli.ts";
import { gate } from "../support/mock-provider.ts";
import { CHROMIUM, launchBrowser } from "../web/browser.ts";
import { withModel } from "./world.ts";

const PAGE = `<script type="module">
  import { connect } from "./coxswain.js";
  const session = (await connect(Object.fromEntries(new URLSearchParams(location.hash.slice(1))))).session();
  for await (const text of (await session.send("go")).stream()) {
    document.title += text;
    if (text === "Left") await session.steer("turn right");
  }
</script>`;

test.skipIf(!CHROMIUM)("a page on another origin streams and steers through the library", async () => {
  const library = readFileSync(join(await builtPackage(), "dist", "browser.js"));
  const site = createServer(({ url }, response) => {
    const [type, body] = url === "/coxswain.js" ? ["text/javascript", library] : ["text/html", PAGE];
    response.setHeader("content-type", type).end(body);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void site.close());
  const origin = `http://127.0.0.1:${site.address().port}`;

  const { mock, user } = await withModel({ gateway: { allowedOrigins: [origin] } });
  mock.script(["Left", gate()], "Right.");
  const { url, token } = await user.gateway();
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${origin}/#${new URLSearchParams({ url, token })}`);

  await page.waitForFunction('document.title === "Left Right."');
  expect(mock.requests[1].lastUserText).toContain("turn right");
});
