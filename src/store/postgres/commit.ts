/** Any number of commits, each on a session of its own, in one statement. */
import type { Commit } from "../../engine/ports/store.ts";
import { rowsOf } from "../rows.ts";
import type { Database } from "./database.ts";
import { lockKey } from "./schema.ts";

export interface EncodedCommit {
  key: string;
  json: string;
}

export function encodeCommit(commit: Commit): EncodedCommit {
  const { session, blobs, ...parts } = rowsOf(commit);
  const encoded = blobs.map(({ id, bytes }) => ({ id, base64: Buffer.from(bytes).toString("base64") }));
  return { key: session.key, json: JSON.stringify({ ...session, ...parts, blobs: encoded }) };
}

/**
 * `advanced` is the compare-and-set. It is an upsert because that takes its rows, and so its locks,
 * in the order given. The locking subquery keeps a deleted session from coming back.
 *
 * `turn` makes posts visible in the order of their ids, so that a reader who pages by id misses
 * none. It is taken after every row lock, and only by statements that have posts.
 */
const COMMIT = `
  WITH commits AS (
    SELECT * FROM jsonb_to_recordset($1) AS c(
      key text, uid text, version integer, "updatedAt" float8, unfinished boolean, owner text,
      waiting integer, body text, inputs jsonb, entries jsonb, posts jsonb, blobs jsonb)
  ), advanced AS (
    INSERT INTO coxswain.sessions AS stored (key, uid, version, updated_at, unfinished, owner, waiting, body)
    SELECT key, uid, version, "updatedAt", unfinished, owner, waiting, body FROM commits c
    WHERE version = 1 OR (SELECT true FROM coxswain.sessions s WHERE s.key = c.key FOR NO KEY UPDATE)
    ON CONFLICT (key) DO UPDATE SET
      version = excluded.version, updated_at = excluded.updated_at, unfinished = excluded.unfinished,
      owner = excluded.owner, waiting = excluded.waiting, body = excluded.body
    WHERE stored.version = excluded.version - 1 AND stored.uid = excluded.uid
    RETURNING id, key
  ), won AS (
    SELECT a.id AS session, c.version, c.inputs, c.entries, c.posts, c.blobs
    FROM advanced a JOIN commits c ON c.key = a.key
  ), put_inputs AS (
    INSERT INTO coxswain.inputs
    SELECT session, i.id, i.number, i.command, i.open, version, i.body
    FROM won, jsonb_to_recordset(inputs) AS i(id text, number integer, command boolean, open boolean, body text)
    ON CONFLICT (session, id) DO UPDATE SET open = excluded.open, version = excluded.version, body = excluded.body
  ), add_entries AS (
    INSERT INTO coxswain.entries
    SELECT session, e.seq, version, e.input, e.body
    FROM won, jsonb_to_recordset(entries) AS e(seq integer, input text, body text)
  ), add_blobs AS (
    INSERT INTO coxswain.blobs
    SELECT session, b.id, decode(b.base64, 'base64') FROM won, jsonb_to_recordset(blobs) AS b(id text, base64 text)
    ON CONFLICT DO NOTHING
  ), turn AS (
    SELECT pg_advisory_xact_lock(${lockKey("'posts'")}) FROM won WHERE posts <> '[]' HAVING count(*) > 0
  ), add_posts AS (
    INSERT INTO coxswain.posts (session, channel, body)
    SELECT session, post->>'channel', post->>'body'
    FROM turn, won, jsonb_array_elements(posts) WITH ORDINALITY AS p(post, position) ORDER BY position
  )
  SELECT key FROM advanced`;

export async function commitAll(database: Database, commits: EncodedCommit[]): Promise<boolean[]> {
  // Every node locks sessions in the same order, so no two wait for each other.
  const ordered = commits.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const rows = await database.query<{ key: string }>(COMMIT, [`[${ordered.map(({ json }) => json).join()}]`]);
  const won = new Set(rows.map(({ key }) => key));
  return commits.map(({ key }) => won.has(key));
}
