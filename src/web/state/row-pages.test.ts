import { effect } from "@preact/signals";
import { expect, it } from "vitest";
import { SessionView } from "../../client/view.ts";
import { RowPages } from "./row-pages.ts";

const notices = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, n) => ({
    type: "notice",
    level: "info",
    text: "",
    seq: from + n,
    at: 0,
  }));
const status = { jobs: [], run: { id: "r", step: 1, activity: "replying", calls: [] } };

function open(entries, older = []) {
  const view = new SessionView({ call: async () => ({ entries: older, receipts: [] }) }, "s");
  const pages = new RowPages(view);
  view.subscribe((change) => {
    pages.note(change);
    pages.draw();
  });
  const update = (more) => view.apply({ type: "update", entries: [], receipts: [], status, ...more });
  update({ snapshot: true, entries });
  const stream = (offset) =>
    view.apply({ type: "delta", runId: "r", attempt: 1, stream: "text", offset, text: "a" });
  const drawn = () => pages.pages.value.flatMap((page) => page.rows.value);
  return { view, pages, update, stream, drawn };
}

it("redraws one page for a delta in a long session", () => {
  const { pages, stream, drawn } = open(notices(1, 5010));
  let redraws = 0;
  for (const page of pages.pages.value) effect(() => void (page.rows.value && redraws++));
  redraws = 0;
  stream(0);
  expect(redraws).toBe(1);
  expect(drawn().at(-1).text).toBe("a");
});

it("moves no row to another page when older ones arrive", async () => {
  const { view, pages, drawn } = open(notices(58, 200), notices(1, 57));
  const before = pages.pages.value.map(({ number, rows }) => ({ number, rows: rows.value }));
  await view.loadOlder();
  const after = pages.pages.value.map(({ number, rows }) => ({ number, rows: rows.value }));
  expect(after.filter(({ number }) => number >= 0)).toEqual(before);
  expect(drawn()).toEqual(view.rows);
  expect(drawn()).toHaveLength(200);
});

it("drops a void draft that had a page to itself, and the rows that a snapshot replaces", () => {
  const { view, update, stream, drawn } = open(notices(1, 80));
  stream(0);
  expect(drawn()).toHaveLength(81);
  update({ status: { jobs: [] } });
  expect(drawn()).toHaveLength(80);
  update({ snapshot: true, entries: notices(9000, 9002) });
  expect(drawn()).toEqual(view.rows);
});
