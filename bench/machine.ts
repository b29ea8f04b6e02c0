import { closeSync, fsyncSync, openSync, statfsSync, writeSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { scratchFolder } from "../test/support/cli.ts";
import { formatValue } from "./figures.ts";
import { median, sample, timed } from "./statistics.ts";

const TMPFS_MAGIC = 0x01021994;

/** One line. Every durable figure leans on the disk, so it has the cost of a sync. */
export async function describeMachine(): Promise<string> {
  const folder = scratchFolder();
  if (statfsSync(folder).type === TMPFS_MAGIC) {
    throw new Error("The temporary folder is in memory, where a sync is free. Set TMPDIR to one on a disk.");
  }
  const file = openSync(join(folder, "probe"), "w");
  const page = Buffer.alloc(4096, 1);
  const syncs = await sample({ count: 101 }, () => {
    writeSync(file, page, 0, page.length, 0);
    return timed(async () => fsyncSync(file));
  });
  closeSync(file);
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
    type(),
    `Node ${process.versions.node}`,
    `${formatValue(median(syncs), "ms")} for an fsync`,
  ].join(", ");
}
