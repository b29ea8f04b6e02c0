import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { gate } from "../support/mock-provider.ts";
import { HAS_TMUX, shellQuote } from "../support/tmux.ts";
import { atShell, inChat, RUNS_COMMANDS, said } from "./chat.ts";

const numbered = (count: number, make: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => make(n));

describe.runIf(HAS_TMUX)("the composer", () => {
  test("new lines, pastes and history reach the model as written", async () => {
    const { mock, terminal } = await inChat();
    terminal.type("first");
    terminal.press("C-j");
    terminal.paste("second\nthird\n");
    terminal.enter("fourth");
    expect((await mock.request(0)).lastUserText).toBe("first\nsecond\nthird\nfourth");
    await terminal.sees("answered");

    const long = numbered(500, (n) => `line ${n}`).join("\n");
    terminal.paste(long);
    await terminal.sees("[paste #1 +500 lines]");
    terminal.press("C-q");
    expect((await mock.request(1)).lastUserText).toBe(long);

    terminal.press("Up", "Up", "C-q");
    expect((await mock.request(2)).lastUserText).toBe("first\nsecond\nthird\nfourth");
  });

  test("what is typed while it starts is shown, kept and sent", async () => {
    const { mock, terminal, user } = await atShell();
    // A frozen gateway holds the start.
    const { child } = await user.gateway();
    child.kill("SIGSTOP");
    onTestFinished(() => void child.kill("SIGCONT"));
    terminal.enter(shellQuote([process.execPath, user.bin, "tui"]));
    await terminal.sees(/^›$/m);
    terminal.type("firsx");
    terminal.press("BSpace");
    terminal.enter("t 🚣");
    terminal.type("second");
    await terminal.sees(/^› first 🚣 second$/m);

    child.kill("SIGCONT");
    expect((await mock.request(0)).lastUserText).toBe("first 🚣");
    await terminal.sees(/─\n second\n─/);
  });

  test("commands complete, and ? lists the keys", async () => {
    const { mock, terminal } = await inChat();
    terminal.type("/sta");
    await terminal.sees(/\/status +Show the run/);
    terminal.press("Tab", "Enter");
    await terminal.sees("› /status");
    terminal.type("?");
    await terminal.sees(/Ctrl\+R +recall cancelled text/);
    terminal.enter("? why");
    expect((await mock.request(0)).lastUserText).toBe("? why");
  });

  test("@path completes and attaches the file", async () => {
    const { mock, terminal, user } = await inChat();
    writeFileSync(join(user.workspace, "notes.md"), "the tide turns at six");
    terminal.type("ask @nobody about @no");
    await terminal.sees("→ notes.md");
    terminal.press("Tab");
    await terminal.sees("Attaches notes.md");
    terminal.press("Enter");

    const text = said(await mock.request(0)).join("\n");
    expect(text).toContain("ask @nobody about @notes.md");
    expect(text).toContain("the tide turns at six");
  });

  test("@ finds a repository's file by any part of its path", async () => {
    const { terminal, user } = await inChat();
    mkdirSync(join(user.workspace, "src/deep"), { recursive: true });
    writeFileSync(join(user.workspace, "src/deep/tide table.md"), "six");
    execFileSync("git", ["init", "--quiet"], { cwd: user.workspace, env: user.env });
    terminal.type("see @table");
    await terminal.sees("→ src/deep/tide table.md");
    terminal.press("Tab");
    await terminal.sees('see @"src/deep/tide table.md"', "Attaches tide table.md");
  });

  test("Ctrl+G takes the text through the person's editor", async () => {
    const { mock, terminal } = await inChat({ env: { EDITOR: "sed -i.old s/draft/final/" } });
    terminal.type("the draft");
    terminal.press("C-g");
    await terminal.sees("the final");
    terminal.press("Enter");
    expect((await mock.request(0)).lastUserText).toBe("the final");
  });
});

describe.runIf(HAS_TMUX)("the screen", () => {
  test("wide characters wrap whole, also after a resize", async () => {
    const { mock, terminal } = await inChat();
    const reply = "舵を取る🚣".repeat(20);
    mock.script(reply);
    terminal.enter("こんにちは🌊");
    expect((await mock.request(0)).lastUserText).toBe("こんにちは🌊");
    await terminal.sees("answered");

    for (const width of [41, 120, 23]) {
      terminal.resize(width, 40);
      // Until the chat has drawn again, tmux shows the old lines cut short.
      await terminal.sees(new RegExp(`^─{${width}}$`, "m"), new RegExp([...reply].join("\\s*"), "u"));
    }
    terminal.resize(2, 2);
    await terminal.loses("舵");
    terminal.resize(80, 24);
    await terminal.sees("こんにちは🌊", "Enter starts a run");
  });

  test.each([
    [{}, true],
    [{ NO_COLOR: "1" }, false],
  ])("with %j, colour is %s", async (env, coloured) => {
    const { mock, terminal } = await inChat({ env });
    mock.script("`code` and\n```js\nconst a = 1;\n```");
    terminal.enter("go");
    await terminal.sees("const a = 1;", "answered");
    expect(/\[(?:\d+;)*(?:[349][0-8]|10[0-7])[;m]/.test(terminal.styled())).toBe(coloured);
  });

  test("escape sequences from the model and from tools stay text", async () => {
    const { mock, terminal } = await inChat({ config: RUNS_COMMANDS });
    const title = terminal.format("#{pane_title}");
    const command = "printf '\\033]2;by-tool\\007\\033[2J' # \x1b[8m";
    mock.script(["\x1b", "]2;by-model\x07 \x1b[?1049l", { call: "exec", args: { command } }], "Finished.");
    terminal.enter("go");
    await terminal.sees("␛]2;by-model␇ ␛[?1049l", "# ␛[8m", "Finished.");
    expect(terminal.format("#{pane_title} #{alternate_on}")).toBe(`${title} 1`);
  });

  test("a command's colours and progress bar read as plain lines", async () => {
    const { mock, terminal } = await inChat({ config: RUNS_COMMANDS });
    mock.script([{ call: "exec", args: { command: "printf '\\033[32mpassed\\033[0m\\n10%%\\r90%%'" } }]);
    terminal.enter("go");
    await terminal.sees(/│ passed\s+│ 10%\s+│ 90%/);
  });

  test("the reader's place holds while a long reply streams on", async () => {
    const { mock, terminal } = await inChat();
    const hold = gate();
    const paragraphs = numbered(4000, (n) => `Paragraph ${n}.\n\n`);
    mock.script([paragraphs.slice(0, 2000).join(""), hold, paragraphs.slice(2000).join("")]);
    terminal.enter("go");
    await terminal.sees("Paragraph 1999.");
    terminal.press("PageUp");
    // Keys are drawn in order, so once this one shows, the scrolling has too.
    terminal.type("reading");
    const top = (shown: string) => /Paragraph \d+/.exec(shown)?.[0];
    const place = top(await terminal.sees("reading", "Ctrl+End"));

    hold.open();
    expect(top(await terminal.sees("Enter starts a run"))).toBe(place);
    terminal.press("C-End");
    await terminal.sees("Paragraph 3999.");
    terminal.press("C-Home");
    await terminal.sees("Coxswain", "Paragraph 0.");
  });

  test("paging back through a reopened session passes every message once, in order", async () => {
    const { terminal, user, launch } = await atShell({ rows: 100 });
    await user.run(["chat"], { input: numbered(150, (n) => `/queue followup note ${n}.\n`).join("") });
    await launch();
    const notesIn = (shown: string) => [...shown.matchAll(/note (\d+)\./g)].map((match) => Number(match[1]));
    for (let first = 150; first > 0; terminal.press("PageUp")) {
      const shown = await terminal.until((screen) => {
        const notes = notesIn(screen);
        const inOrder = notes.every((note, n) => note === notes[0] + n);
        return inOrder && notes[0] < first && notes.at(-1) >= first - 1;
      }, `the notes before ${first}, in order`);
      [first] = notesIn(shown);
    }
  });

  test("Ctrl+O unfolds output, and Ctrl+F finds what has scrolled away", async () => {
    const { mock, terminal } = await inChat({ config: RUNS_COMMANDS, rows: 24 });
    mock.script([{ call: "exec", args: { command: "seq 1000 1300" } }], "Finished.");
    terminal.enter("go");
    expect(await terminal.sees("Ctrl+O expands", "Finished.")).not.toContain("1295");
    terminal.press("C-o");
    await terminal.sees("│ 1295");
    terminal.press("C-f");
    terminal.type("1042");
    await terminal.sees("│ 1043");
  });
});

describe.runIf(HAS_TMUX)("the terminal is restored", () => {
  const MODES = "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{wrap_flag}";

  async function settings({ terminal, user }, name: string) {
    terminal.enter(`stty -a > ${name}; echo saved-$((1+1))-${name}`);
    await terminal.sees(`saved-2-${name}`);
    return [terminal.format(MODES), readFileSync(join(user.workspace, name), "utf8")];
  }

  /** Loaded before the command: it leaves its process id, and gives the process two ways to end badly. */
  const PRELOAD = `
    require("node:fs").writeFileSync("pid", String(process.pid));
    process.on("SIGUSR2", () => { throw new Error("a planted crash"); });
    process.on("SIGALRM", () => process.exit(3));`;

  test.each([
    ["Ctrl+D", ["C-d"]],
    ["Ctrl+C twice", ["C-c", "C-c"]],
    ["/quit", ["/quit", "Enter"]],
    ["SIGTERM", "SIGTERM"],
    ["SIGINT", "SIGINT"],
    ["SIGHUP", "SIGHUP"],
    ["SIGQUIT", "SIGQUIT"],
    ["a crash", "SIGUSR2"],
    ["process.exit", "SIGALRM"],
  ])("after %s during a reply", async (name, how) => {
    const chat = await atShell();
    const { mock, terminal, user } = chat;
    const before = await settings(chat, "before");
    writeFileSync(join(user.workspace, "preload.cjs"), PRELOAD);
    await chat.launch(["chat"], ["--require", "./preload.cjs"]);
    mock.script(["Working on it", gate()]);
    terminal.enter("go");
    await terminal.sees("Working on it");
    expect(terminal.format(MODES)).not.toBe(before[0]);

    if (Array.isArray(how)) terminal.press(...how);
    else process.kill(Number(readFileSync(join(user.workspace, "pid"), "utf8")), how);
    const shown = await terminal.sees(/shell>\s*$/);
    if (name === "a crash") expect(shown).toContain("a planted crash");
    expect(await settings(chat, "after")).toEqual(before);
  });

  test("while suspended, and the chat comes back with its draft", async () => {
    const chat = await atShell();
    const before = await settings(chat, "before");
    await chat.launch();
    chat.terminal.type("a draft");
    chat.terminal.press("C-z");
    await chat.terminal.sees(/shell>\s*$/);
    expect(await settings(chat, "after")).toEqual(before);

    chat.terminal.enter("fg");
    await chat.terminal.sees(/─\n a draft\n─/);
    chat.terminal.press("Enter");
    expect((await chat.mock.request(0)).lastUserText).toBe("a draft");
  });
});
