import type { DatabaseSyncInstance } from "@photostructure/sqlite";

export type Database = DatabaseSyncInstance;

/** Every Node version gets this one build of SQLite. It loads when the first database opens. */
export async function openDatabase(file: string, options: { readOnly?: boolean } = {}): Promise<Database> {
  const { DatabaseSync } = await import("@photostructure/sqlite");
  return new DatabaseSync(file, options);
}

const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

export function isDamage(error: unknown): boolean {
  if (!(error instanceof Error && "errcode" in error && typeof error.errcode === "number")) return false;
  const primaryCode = error.errcode & 0xff;
  return primaryCode === SQLITE_CORRUPT || primaryCode === SQLITE_NOTADB;
}

type Value = string | number | Uint8Array | null;

/** A prepared statement whose rows have the shape that its SQL selects. */
export interface Query<Row> {
  get(...values: Value[]): Row | undefined;
  all(...values: Value[]): Row[];
}

export function query<Row>(database: Database, sql: string): Query<Row> {
  return database.prepare(sql);
}

export function transaction<Result>(
  database: Database,
  begin: "BEGIN" | "BEGIN IMMEDIATE",
  work: () => Result,
): Result {
  database.exec(begin);
  try {
    const result = work();
    database.exec("COMMIT");
    return result;
  } catch (error) {
    // After some faults, such as a full disk, SQLite has already rolled back.
    if (database.isTransaction) database.exec("ROLLBACK");
    throw error;
  }
}
