/** How each row of the view looks. */
import { visibleWidth } from "@earendil-works/pi-tui";
import {
  CALL_LABELS,
  type CallRow,
  type CallState,
  type InputRow,
  type ReplyRow,
  type Row,
  runEndLabel,
  senderLabel,
} from "../client/view.ts";
import { describeReceipt } from "../protocol/receipt.ts";
import type { Approval } from "../protocol/status.ts";
import { BLANK, type Block, block } from "./block.ts";
import { MarkdownBlocks } from "./markdown.ts";
import { fit, hang, head, oneLine, tail, wrap } from "./text.ts";
import { accent, bad, bold, caution, dim, good, italic, plain, type Style, steering } from "./theme.ts";

const CALL_MARKS: Record<CallState, [mark: string, style: Style]> = {
  pending: ["○", dim],
  active: ["●", accent],
  done: ["✓", good],
  failed: ["✗", bad],
  skipped: ["↷", steering],
  denied: ["⊘", caution],
  interrupted: ["■", caution],
  running: ["⇢", steering],
  unknown: ["?", caution],
};

const NOTICE_STYLES = { info: dim, warning: caution, error: bad };

/** Draws each row once. Rows are never mutated, so a row's identity is its cache key. */
export class RowPainter {
  /** Shows reasoning, long messages and tool output whole. */
  readonly expanded: boolean;
  readonly #blocks = new WeakMap<Row, readonly Block[]>();
  readonly #markdown = new MarkdownBlocks();

  constructor(expanded: boolean) {
    this.expanded = expanded;
  }

  blocks(row: Row): readonly Block[] {
    const blocks = this.#blocks.get(row) ?? this.#draw(row);
    this.#blocks.set(row, blocks);
    return blocks;
  }

  #draw(row: Row): Block[] {
    switch (row.type) {
      case "input":
        return spaced((width) => this.#input(row, width));
      case "reply":
        return this.#reply(row);
      case "call":
        return spaced((width) => this.#call(row, width));
      case "summary":
        return [
          ...marked("≡", "The context was compacted", dim),
          ...(this.expanded ? this.#markdown.of(row.text) : []),
        ];
      case "notice":
        return marked("!", row.text, NOTICE_STYLES[row.level]);
      case "run-end":
        return row.outcome === "answered" ? [] : marked("■", runEndLabel(row), row.error ? bad : caution);
      case "command":
        return spaced((width) => [
          dim(`› ${oneLine(row.command, width - 2)}`),
          ...hang("  ", wrap(row.text, width - 2)),
        ]);
      case "aside":
        return [
          ...marked("◇", `btw: ${row.question}`, accent),
          ...(row.isError ? marked("!", row.text, bad) : this.#markdown.of(row.text)),
        ];
    }
  }

  #input(row: InputRow, width: number): string[] {
    const { kind, midRun, receipt, quote, attachments = [], sender } = row;
    const inner = width - 2;
    const fromPerson = kind === "message";
    const steered = fromPerson && midRun;
    const bar = (steered ? steering : fromPerson ? accent : dim)("┃ ");
    const lines = [
      ...(fromPerson && !sender.name ? [] : wrap(senderLabel(row), inner, dim)),
      ...(quote ? [dim(`> ${oneLine(quote, inner - 2)}`)] : []),
      ...(row.text ? this.#clip(head, row.text, inner, fromPerson ? 12 : 4, fromPerson ? bold : dim) : []),
      ...attachments.map(({ name }) => dim(`+ ${oneLine(name, inner - 2)}`)),
    ];
    if (fromPerson && receipt) {
      // The run's last row gives the error.
      const state = describeReceipt({ ...receipt, detail: undefined });
      lines.push(...wrap(steered ? `↳ steer ${state}` : state, inner, steered ? steering : dim));
    }
    return hang(bar, lines, bar);
  }

  #reply({ text, reasoning, cut, streaming }: ReplyRow): Block[] {
    const thought: Style = (line) => dim(italic(line));
    const thinking = streaming && !text;
    const drawReasoning: Block = (width) => {
      if (this.expanded && !streaming) return wrap(reasoning.trim(), width - 2, thought);
      if (thinking) return wrap(reasoning.slice(-2000).trim(), width - 2, thought).slice(-3);
      return [thought(oneLine(reasoning, width - 2))];
    };
    return [
      ...(reasoning ? spaced((width) => hang(dim("∴ "), drawReasoning(width))) : []),
      ...(text.trim() ? [BLANK, ...this.#markdown.of(text)] : []),
      ...(cut ? [() => [steering("  ✂ reply cut")]] : []),
    ];
  }

  #call(row: CallRow, width: number): string[] {
    const [mark, style] = CALL_MARKS[row.state];
    const name = `${style(mark)} ${bold(oneLine(row.name, 40))} `;
    const job = row.state === "running" && row.jobId ? `, kept running as ${oneLine(row.jobId)}` : "";
    const label = row.state === "done" ? "" : `  ${style(CALL_LABELS[row.state] + job)}`;
    const room = Math.max(8, width - visibleWidth(name + label));
    const title = this.expanded ? wrap(row.title, room) : [oneLine(row.title, room)];
    const [first, ...others] = hang(name, title);
    const gutter = dim("  │ ");
    return [fit(first + label, width), ...others, ...hang(gutter, this.#output(row, width - 4), gutter)];
  }

  #output({ diff, output, state }: CallRow, width: number): string[] {
    if (diff) return this.#diff(diff, width);
    // The label says it all, and the text is a note to the model.
    if (state === "skipped" || output.trim() === "") return [];
    if (state === "active") return tail(output, width, this.expanded ? 30 : 5, dim);
    return this.#clip(tail, output, width, state === "failed" ? 8 : 3, dim);
  }

  #diff(diff: string, width: number): string[] {
    const hunks = diff.slice(Math.max(0, diff.search(/^@@/m)));
    return this.#clip(head, hunks, width, 20, plain).map((line) => {
      const style = { "+": good, "-": bad, "@": dim }[line.charAt(0)] ?? plain;
      return style(line);
    });
  }

  #clip(clip: typeof head, text: string, width: number, count: number, style: Style): string[] {
    return this.expanded ? wrap(text.trimEnd(), width, style) : clip(text, width, count, style);
  }
}

/** The whole of what would run. A solid bar starts each of its lines, and a dotted one continues it. */
export function approvalBlock({ tool, title, sessionKey }: Approval, shownSession: string): Block {
  const asker = sessionKey === shownSession ? "" : ` in ${sessionKey}`;
  return block((width) => [
    "",
    ...hang(
      caution("? "),
      wrap(`Allow ${tool}${asker}?`, width - 2, (line) => bold(caution(line))),
    ),
    ...title.split("\n").flatMap((line) => hang(caution("  ┃ "), wrap(line, width - 4), caution("  ┆ "))),
  ]);
}

function spaced(draw: Block): Block[] {
  return [BLANK, block(draw)];
}

function marked(mark: string, text: string, style: Style): Block[] {
  return spaced((width) => hang(style(`${mark} `), wrap(text, width - 2, style)));
}
