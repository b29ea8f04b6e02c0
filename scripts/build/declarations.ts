import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "./bundles.ts";
import { packageOf } from "./notices.ts";

const ENTRIES = ["index", "browser"];
const PROVIDED_BY_USER = /node_modules[\\/](@?typescript|@types[\\/]node|undici-types)[\\/]/;
const COMMON = ["--ignoreConfig", "--strict", "--target", "es2023", "--module", "nodenext", "--skipLibCheck"];

async function tsc(...args: string[]): Promise<string> {
  const compiler = join(ROOT, "node_modules/typescript/bin/tsc");
  const run = promisify(execFile)(process.execPath, [compiler, ...COMMON, ...args], { cwd: ROOT });
  const { stdout } = await run.catch((error) => {
    throw new Error(`tsc failed:\n${error.stdout}${error.stderr}`);
  });
  return stdout;
}

/**
 * Writes the library's declarations. The libraries that they mention are bundled, and so not
 * installed beside the package: their declarations are copied in. Resolves to those files.
 */
export async function writeDeclarations(folder: string): Promise<string[]> {
  // Inside the checkout, where the imports of the declarations resolve.
  const scratch = mkdtempSync(join(ROOT, "node_modules", ".declarations-"));
  try {
    await tsc(
      ...["--declaration", "--emitDeclarationOnly", "--noCheck", "--allowImportingTsExtensions"],
      ...["--types", "node", "--rootDir", ".", "--outDir", scratch],
      ...ENTRIES.map((entry) => `src/${entry}.ts`),
    );
    writeFileSync(join(scratch, "package.json"), '{ "type": "module" }');
    const emitted = join(scratch, "src");
    const listing = await tsc("--listFilesOnly", ...ENTRIES.map((entry) => join(emitted, `${entry}.d.ts`)));
    const needed = listing
      .trim()
      .split(/\r?\n/)
      .map((file) => resolve(ROOT, file));

    const own = needed.filter((file) => file.startsWith(emitted));
    for (const file of own) cpSync(file, join(folder, relative(emitted, file)));

    const borrowed = needed.filter((file) => !own.includes(file) && !PROVIDED_BY_USER.test(file));
    const manifests = borrowed.flatMap((file) =>
      [dirname(file), packageOf(file) ?? ""].map((at) => join(at, "package.json")),
    );
    for (const file of new Set([...borrowed, ...manifests.filter(existsSync)])) {
      cpSync(file, join(folder, relative(ROOT, file)));
    }
    return borrowed;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
