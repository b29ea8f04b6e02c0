import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { statIfPresent } from "./disk.ts";
import { Page } from "./page.ts";
import { entriesOf, walk } from "./walk.ts";
import type { Answer, FileWork } from "./work.ts";

const MAX_PATHS = 1000;

export async function ls({ place, fence, maxBytes }: FileWork): Promise<Answer> {
  if ((await statIfPresent(place))?.isFile()) return { text: place.shown };
  const entries = (await entriesOf(place.real)).filter(
    ({ name }) => !fence.isPrivate(join(place.real, name)),
  );
  if (entries.length === 0) return { text: "[The folder is empty.]" };

  const page = new Page(maxBytes);
  for (const entry of entries.slice(0, MAX_PATHS)) {
    const mark = entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : "";
    if (!page.add(entry.name + mark)) break;
  }
  const more = entries.length - page.lines.length;
  return { text: more > 0 ? page.text(`And ${more} more. Use glob to narrow them down.`) : page.text() };
}

export async function glob(pattern: string, work: FileWork): Promise<Answer> {
  // The search starts at the pattern's fixed part, which must be inside the fence like any path.
  const { base, glob: rest, negated } = picomatch.scan(pattern, { unescape: true });
  const hasFixedPart = pattern.includes("/") && base !== "" && !negated;
  const start = hasFixedPart ? work.fence.place(resolve(work.place.real, base)) : work.place;
  const wildcards = hasFixedPart ? rest && `./${rest}` : pattern;

  const page = new Page(work.maxBytes);
  if (!hasFixedPart || (await statIfPresent(start))) {
    for await (const { shown } of walk(start, wildcards, work)) {
      if (page.lines.length >= MAX_PATHS || !page.add(shown)) {
        return { text: page.text("There are more. Narrow the pattern or the path.") };
      }
    }
  }
  return { text: page.lines.length > 0 ? page.text() : "[No files match.]" };
}
