/** Arranges everything but the transcript's rows and the editor itself. */
import { basename } from "node:path";
import type { Link } from "../client/remote.ts";
import type { SessionView } from "../client/view.ts";
import type { Composer } from "./composer.ts";
import {
  activityLines,
  composerHints,
  footerLine,
  linkLines,
  recallLines,
  waitingLines,
  workLines,
} from "./dock.ts";
import type { Outbox } from "./outbox.ts";
import type { Panel } from "./panel.ts";
import { type Hint, hints, oneLine, spread, wrap } from "./text.ts";
import { accent, bold, dim, type Style } from "./theme.ts";

export interface Notice {
  text: string;
  style: Style;
}

export interface Frame {
  view: SessionView;
  link: Link | undefined;
  composer: Composer;
  outbox: Outbox;
  panel: Panel | undefined;
  notice: Notice | undefined;
}

const EDIT_HINTS: Hint[] = [
  ["Enter", "saves the waiting input"],
  ["Esc", "leaves it as it was"],
];

export function heading(
  { status, rows, hasOlder }: SessionView,
  banner: string | undefined,
  width: number,
): string[] {
  if (hasOlder) return [dim("Loading earlier messages…")];
  const lines = [
    `${bold(accent("Coxswain"))}  ${dim(oneLine(status?.workspace ?? "", Math.max(1, width - 10)))}`,
  ];
  if (banner) lines.push("", ...wrap(banner, width));
  if (!status) lines.push("", dim("Loading the session…"));
  else if (rows.length === 0) {
    lines.push(
      "",
      ...wrap("Give it a task. You can keep typing while it works, to change its course.", width, dim),
    );
  }
  return lines;
}

export function above({ view, link, outbox, panel, notice }: Frame, width: number): string[] {
  const { status, jobs, waiting, recallable } = view;
  const unsent = link?.state === "offline" ? [...outbox.unconfirmed] : [];
  return [
    "",
    ...(notice ? wrap(notice.text, width, notice.style) : []),
    ...linkLines(link, width),
    ...(status ? [...activityLines(status, width), ...workLines(jobs, status.children, width)] : []),
    ...(panel ? panel.draw(width) : [...waitingLines(waiting, width), ...recallLines(recallable, width)]),
    ...unsent.map(({ text }) => spread(`${dim("◦")} ${oneLine(text, width)}`, dim("not sent yet"), width)),
  ];
}

export function below({ view, composer, outbox, panel }: Frame, width: number): string[] {
  const keys = panel?.hints ?? (outbox.isEditing ? EDIT_HINTS : composerHints(view, composer.getText()));
  const names = outbox.isEditing ? [] : composer.files.map(({ path }) => basename(path));
  return [
    ...(names.length > 0 ? [accent(oneLine(`Attaches ${names.join(", ")}`, width))] : []),
    hints(keys, width),
    footerLine(view, width),
  ];
}
