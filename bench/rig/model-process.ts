/** The loopback model. It has a process of its own, so that it takes no turn in a contestant's event loop. */
import { type MockRequest, type Step, startMockProvider } from "../../test/support/mock-provider.ts";
import { now } from "../statistics.ts";
import { CHUNK, type Script, scriptsIn } from "./script.ts";

export type ModelNews = { baseUrl: string } | { mark: string; at: number } | { rejected: string };

function tell(news: ModelNews): void {
  process.send?.(news);
}

function* reply(request: MockRequest): Generator<Step> {
  // Codex asks for a title on the side, with no tools.
  if (request.tools.length === 0) return yield "A title";
  const { messages, receivedAt } = request;
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  const fresh = messages.slice(lastReply + 1).flatMap(scriptsOf);
  const at = now() - (performance.now() - receivedAt);
  for (const { mark } of fresh) if (mark) tell({ mark, at });

  const script = fresh.at(-1) ?? unfinished(request);
  if (!script) return yield "Done.";
  yield* play(script, request.tools);
  if (script.endMark) tell({ mark: script.endMark, at: now() });
}

function scriptsOf({ role, text }: MockRequest["messages"][number]): Script[] {
  return role === "user" ? scriptsIn(text) : [];
}

/** The latest script, if it has steps left. */
function unfinished({ messages }: MockRequest): Script | undefined {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const script = messages.slice(asked, asked + 1).flatMap(scriptsOf)[0];
  const taken = messages.slice(asked).filter(({ role }) => role === "assistant").length;
  return taken < (script?.call?.steps ?? 1) ? script : undefined;
}

function* play({ chunks = 1, everyMs, say, command, call }: Script, tools: string[]): Generator<Step> {
  if (command) {
    yield tools.includes("exec_command")
      ? { call: "exec_command", args: { cmd: command, login: false } }
      : { call: "exec", args: { command } };
  } else if (call) {
    for (let made = 0; made < (call.count ?? 1); made++) yield { call: call.name, args: call.args };
  } else {
    for (let sent = 0; sent < chunks; sent++) {
      yield say ?? CHUNK;
      if (everyMs) yield { delayMs: everyMs };
    }
  }
}

const mock = await startMockProvider({ record: false, reply });
setInterval(() => {
  for (const rejected of mock.rejections.splice(0)) tell({ rejected });
}, 500);
process.on("disconnect", () => process.exit());
tell({ baseUrl: mock.baseUrl });
