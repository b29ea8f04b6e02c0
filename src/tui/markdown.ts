import { Markdown } from "@earendil-works/pi-tui";
import { type Block, block } from "./block.ts";
import { highlightCode } from "./code.ts";
import { type Cut, nextCut } from "./markdown-pieces.ts";
import { neutralize } from "./neutralize.ts";
import { hang, wrap } from "./text.ts";
import { MARKDOWN_THEME } from "./theme.ts";

const THEME = { ...MARKDOWN_THEME, highlightCode };
const DEEP_NESTING = /^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){12}|[*_~]{200}/m;

/** Turns Markdown into blocks. While a long text grows, all but its last block stay the same. */
export class MarkdownBlocks {
  #settled: { text: string; blocks: Block[]; cut: Cut } = { text: "", blocks: [], cut: { at: 0 } };

  of(text: string): Block[] {
    const grew = text.startsWith(this.#settled.text);
    const blocks = grew ? [...this.#settled.blocks] : [];
    let from: Cut = grew ? this.#settled.cut : { at: 0 };
    for (let to = nextCut(text, from); to; to = nextCut(text, from)) {
      blocks.push(piece(text.slice(from.at, to.at), from, to));
      from = to;
    }
    if (blocks.length > 0) this.#settled = { text: text.slice(0, from.at), blocks, cut: from };
    return [...blocks, piece(text.slice(from.at), from)];
  }
}

function piece(text: string, from: Cut, to?: Cut): Block {
  return block((width) => {
    const opening = from.fence ?? from.tableHeading;
    const source = neutralize(opening ? `${opening}\n${text}` : text).trimEnd();
    // The fences that a cut adds are not drawn.
    const lines = layOut(source, Math.max(1, width - 2)).slice(
      from.fence ? 1 : 0,
      to?.fence ? -1 : undefined,
    );
    return hang("  ", from.gap ? ["", ...lines] : lines);
  });
}

function layOut(source: string, width: number): readonly string[] {
  // The parser and the layout both recurse, and a model can repeat one mark without end.
  if (DEEP_NESTING.test(source)) return wrap(source, width);
  // Dollar signs are far more often shell than mathematics.
  return new Markdown(source, 0, 0, THEME, undefined, { renderLatex: false }).render(width);
}
