/** Usage: `npm run build -- [folder] [--no-types]`. The folder defaults to `dist`. */
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { bundleBrowser, bundleNode, bundleWeb, ROOT } from "./build/bundles.ts";
import { writeDeclarations } from "./build/declarations.ts";
import { licenceNotices } from "./build/notices.ts";

const NOTICES = "THIRD-PARTY-NOTICES.txt";

async function buildInto(folder: string, withTypes: boolean): Promise<void> {
  const sources = await Promise.all([
    bundleNode(folder),
    bundleBrowser(folder),
    bundleWeb(join(folder, "web")),
    withTypes ? writeDeclarations(join(folder, "types")) : [],
  ]);
  writeFileSync(join(folder, NOTICES), licenceNotices(sources.flat()));
  // A build outside the checkout has no other package.json to say that it is ESM.
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }\n');
}

/** Moves whatever is at `target` into `trash`. Another build may finish meanwhile, so it tries again. */
function replace(target: string, built: string, trash: string): void {
  for (let attempt = 1; ; attempt++) {
    try {
      if (existsSync(target)) renameSync(target, join(trash, `previous-${attempt}`));
      renameSync(built, target);
      return;
    } catch (error) {
      if (attempt === 5) throw error;
    }
  }
}

const { values, positionals } = parseArgs({
  options: { "no-types": { type: "boolean" } },
  allowPositionals: true,
});
const target = resolve(positionals[0] ?? join(ROOT, "dist"));

if (existsSync(target) && readdirSync(target).length > 0 && !existsSync(join(target, NOTICES))) {
  console.error(`${target} holds something other than a build. Name a new or empty folder.`);
  process.exit(1);
}

mkdirSync(dirname(target), { recursive: true });
const staging = mkdtempSync(join(dirname(target), `.${basename(target)}-`));
try {
  const built = join(staging, "built");
  await buildInto(built, !values["no-types"]);
  replace(target, built, staging);
} finally {
  rmSync(staging, { recursive: true, force: true });
}
