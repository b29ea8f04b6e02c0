/**
 * Tells a shared folder from another one at the same path. The first node to use a folder leaves
 * an empty file with a random name in it, and records that name. The others look for the file.
 */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Log } from "../../../engine/ports/log.ts";
import { CoxswainError, messageOf } from "../../../protocol/refusal.ts";
import type { Database } from "../database.ts";

const MARKS = ".coxswain-workspace";

export class Workspaces {
  readonly #database: Database;
  readonly #log: Log;
  /** By folder. */
  readonly #marks = new Map<string, string>();
  /** What each folder was on this machine when its mark was last found there. */
  readonly #identities = new Map<string, string>();
  readonly #offered = new Set<string>();

  constructor(database: Database, log: Log) {
    this.#database = database;
    this.#log = log;
  }

  /** For the workspace of new sessions. A node that sees the wrong one must not start. */
  async require(folder: string): Promise<void> {
    await this.refresh();
    if (this.#rootOf(folder) === undefined) await this.#register(folder);
    if (this.has(folder)) return;
    const root = this.#rootOf(folder) ?? folder;
    throw new CoxswainError(
      "invalid",
      `The workspace ${folder} is not the folder that this database's sessions use under that path. Mount the shared one there. ` +
        `If this is the right folder, create the empty file ${join(root, MARKS, this.#marks.get(root) ?? "")}.`,
    );
  }

  has(folder: string): boolean {
    if (identityOf(folder) === undefined) return false;
    const root = this.#rootOf(folder);
    if (root !== undefined) return this.#isMarked(root);
    if (!this.#offered.has(folder)) {
      this.#offered.add(folder);
      this.#register(folder).catch((error) => {
        this.#offered.delete(folder);
        this.#log.warn({ folder, error: messageOf(error) }, "could not mark a workspace as shared");
      });
    }
    return true;
  }

  /** Learns of the others' folders, and puts back any mark that was removed, as `git clean` does. */
  async refresh(): Promise<void> {
    const rows = await this.#database.query<{ folder: string; mark: string }>(
      "SELECT folder, mark FROM coxswain.workspaces",
    );
    for (const { folder, mark } of rows) this.#marks.set(folder, mark);
    for (const root of this.#identities.keys()) this.#isMarked(root);
  }

  #isMarked(root: string): boolean {
    const mark = this.#marks.get(root);
    const identity = identityOf(root);
    if (mark === undefined || identity === undefined) return false;
    if (existsSync(join(root, MARKS, mark))) {
      this.#identities.set(root, identity);
      return true;
    }
    if (this.#identities.get(root) !== identity) return false;
    try {
      writeMark(root, mark);
    } catch {
      // It is the same folder all the same. The next refresh tries again.
    }
    return true;
  }

  /** The file comes first, so that whoever reads the record can find it. */
  async #register(folder: string): Promise<void> {
    const mine = randomUUID();
    writeMark(folder, mine);
    const [winner] = await this.#database.query<{ mark: string }>(
      `INSERT INTO coxswain.workspaces AS known VALUES ($1, $2)
       ON CONFLICT (folder) DO UPDATE SET mark = known.mark RETURNING mark`,
      [folder, mine],
    );
    if (winner?.mark !== mine) rmSync(join(folder, MARKS, mine));
    if (winner) this.#marks.set(folder, winner.mark);
  }

  /** The nearest marked folder that holds `folder`. */
  #rootOf(folder: string): string | undefined {
    if (this.#marks.has(folder)) return folder;
    return dirname(folder) === folder ? undefined : this.#rootOf(dirname(folder));
  }
}

function writeMark(folder: string, mark: string): void {
  try {
    mkdirSync(join(folder, MARKS), { recursive: true });
    // A copy made through git must not pass for the folder itself.
    writeFileSync(join(folder, MARKS, ".gitignore"), "*\n");
    writeFileSync(join(folder, MARKS, mark), "");
  } catch (error) {
    throw new CoxswainError(
      "invalid",
      `Cannot mark ${folder} as a shared workspace: ${messageOf(error)}. Make ${join(folder, MARKS)} writable.`,
    );
  }
}

/** It changes when the folder is unmounted or replaced. Undefined if there is no such folder. */
function identityOf(folder: string): string | undefined {
  try {
    const stats = statSync(folder);
    return stats.isDirectory() ? `${stats.dev} ${stats.ino} ${stats.birthtimeMs}` : undefined;
  } catch {
    return undefined;
  }
}
