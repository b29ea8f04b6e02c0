/** A small panel of bars for each measure that has a peer. Each has its own linear scale, from zero. */
import { advantage, type Figure, formatValue, type Unit } from "../figures.ts";

interface Panel {
  measure: string;
  unit: Unit;
  ours: number;
  peers: { name: string; value: number; times: number }[];
}

const WIDTH = 880;
const MARGIN = 24;
const GUTTER = 32;
const PANEL_WIDTH = (WIDTH - 2 * MARGIN - GUTTER) / 2;
const NAME_WIDTH = 76;
const BAR_WIDTH = PANEL_WIDTH - NAME_WIDTH - 130;
const LINE = 22;

const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --ours: #0969da; --peer: #afb8c1 }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --ours: #4493f8; --peer: #3d444d }
  }
  text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink, #1f2328) }
  .title, text.ours { font-weight: 600 }
  .faint { fill: var(--faint, #59636e) }
  .paper { fill: var(--paper, #fff) }
  rect.ours { fill: var(--ours, #0969da) }
  rect.peer { fill: var(--peer, #afb8c1) }
`;

export function drawChart(figures: Figure[]): string {
  const panels = panelsOf(figures);
  const drawn: string[] = [];
  let top = MARGIN;
  for (let first = 0; first < panels.length; first += 2) {
    const pair = panels.slice(first, first + 2);
    drawn.push(
      ...pair.map((panel, column) => drawPanel(panel, MARGIN + column * (PANEL_WIDTH + GUTTER), top)),
    );
    top += (Math.max(...pair.map(({ peers }) => peers.length)) + 3) * LINE;
  }
  const height = top + MARGIN + 6;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>Coxswain beside its peers</title>
<style>${STYLE}</style>
<rect class="paper" width="${WIDTH}" height="${height}" rx="8"/>
${drawn.join("\n")}
<text class="faint" x="${MARGIN}" y="${top + 6}">Longer is better for runs a second, and shorter for the rest. The model is scripted. OpenClaw does more on each run.</text>
</svg>
`;
}

function panelsOf(figures: Figure[]): Panel[] {
  const panels = new Map<string, Panel>();
  for (const figure of figures) {
    const { measure, unit, value, against, target } = figure;
    const times = advantage(figure);
    if (!target || !("timesBetter" in target) || against?.value === undefined || !times) continue;
    // The tail is in the table.
    if (measure.endsWith("p95")) continue;
    const panel = panels.get(measure) ?? { measure, unit, ours: value, peers: [] };
    panel.peers.push({ name: against.name, value: against.value, times });
    panels.set(measure, panel);
  }
  return [...panels.values()];
}

function drawPanel({ measure, unit, ours, peers }: Panel, left: number, top: number): string {
  const longest = Math.max(ours, ...peers.map(({ value }) => value));
  const bar = (kind: "ours" | "peer", name: string, value: number, line: number, note = ""): string => {
    const width = Math.max(2, Math.round((value / longest) * BAR_WIDTH));
    const y = line * LINE + 14;
    return [
      `<text class="${kind}" y="${y}">${escaped(name)}</text>`,
      `<rect class="${kind}" x="${NAME_WIDTH}" y="${y - 12}" width="${width}" height="15" rx="1"/>`,
      `<text class="${kind}" x="${NAME_WIDTH + width + 6}" y="${y}">${formatValue(value, unit)}${note}</text>`,
    ].join("");
  };
  return [
    `<g transform="translate(${left} ${top})">`,
    `<text class="title" y="12">${escaped(measure)}</text>`,
    bar("ours", "Coxswain", ours, 1),
    ...peers.map(({ name, value, times }, index) => bar("peer", name, value, index + 2, noteOn(times, unit))),
    "</g>",
  ].join("\n");
}

/** The peer's bar as a multiple of ours. */
function noteOn(times: number, unit: Unit): string {
  const ratio = unit === "runs/s" ? 1 / times : times;
  const text = ratio >= 1 ? `×${formatValue(ratio, "")}` : `÷${formatValue(1 / ratio, "")}`;
  return `<tspan class="faint" dx="8">${text}</tspan>`;
}

function escaped(text: string): string {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
