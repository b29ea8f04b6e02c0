/** Run with a limit on the size of files. It prints what became of three commits. */
import { openSqliteStore } from "../../src/store/sqlite/index.ts";
import { fullCommit } from "./fixtures.ts";

const store = await openSqliteStore(process.argv[2]);
const commit = (key: string, bytes: number) =>
  store.commit(fullCommit(key, 1, "x".repeat(bytes))).catch((error) => error.message);

const [large, small] = await Promise.all([commit("large", 2_000_000), commit("small", 10)]);
console.log(JSON.stringify({ large, small, later: await commit("later", 10) }));
await store.close();
