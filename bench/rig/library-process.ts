/** One timing of the library suite. Each has a process of its own, so that none inherits another's heap. */
import { scratchFolder } from "../../test/support/cli.ts";
import { openPiDurable } from "../peers/pi-durable.ts";
import { sample, timed } from "../statistics.ts";
import { openCoxswain } from "./embedded.ts";
import { USUAL_REPLY } from "./script.ts";

export interface Load {
  sessions: number;
  turns: number;
  /** Where pi-durable is installed. Without it, Coxswain is measured. */
  piFolder?: string;
}

const WARM_UP = { sessions: 100, turns: 3 };

const load: Load = JSON.parse(process.argv[2] ?? "");
const engine = load.piFolder
  ? await openPiDurable(load.piFolder, scratchFolder(), USUAL_REPLY.chunks)
  : await openCoxswain(scratchFolder(), USUAL_REPLY.chunks);

async function runsPerSecond({ sessions, turns }: Load): Promise<number> {
  const conversations = await sample({ count: sessions }, engine.newConversation);
  const ms = await timed(() =>
    Promise.all(conversations.map((run) => sample({ count: turns }, (turn) => run(`Question ${turn}.`)))),
  );
  return (sessions * turns) / (ms / 1000);
}

await runsPerSecond(WARM_UP);
console.log(await runsPerSecond(load));
await engine.close();
