import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Vitest's global set-up: one temporary folder for the whole run, which its workers share a build in. */
export default function setup() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "coxswain-test-")));
  process.env.COXSWAIN_TEST_FOLDER = folder;
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
