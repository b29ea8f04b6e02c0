/** A real Chromium for tests and benchmarks. It can resolve no name, so it reaches only loopback. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export const CHROMIUM = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find((file) => existsSync(file));

export function launchBrowser() {
  if (!CHROMIUM) throw new Error("chromium is not on PATH. Install it to run the web UI.");
  return chromium.launch({
    executablePath: CHROMIUM,
    args: [
      "--disable-background-networking",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}
