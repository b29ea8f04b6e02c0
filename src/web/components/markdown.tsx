import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { GrowingMarkdown } from "../markdown/growing.ts";

export function Markdown({ text }: { text: string }): JSX.Element {
  const root = useRef<HTMLDivElement>(null);
  const growing = useRef<GrowingMarkdown | undefined>(undefined);
  useLayoutEffect(() => {
    if (!root.current) return undefined;
    growing.current ??= new GrowingMarkdown(root.current);
    growing.current.show(text);
    return () => growing.current?.stop();
  }, [text]);
  // biome-ignore lint/a11y: it only hears the clicks of the real buttons inside it.
  return <div class="markdown" ref={root} onClick={copyCode} />;
}

async function copyCode({ target }: MouseEvent): Promise<void> {
  if (!(target instanceof HTMLButtonElement)) return;
  const code = target.closest("figure")?.querySelector("pre");
  if (!code) return;
  try {
    await navigator.clipboard.writeText(code.textContent.replace(/\n$/, ""));
    target.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from a page that is served over plain HTTP.
    getSelection()?.selectAllChildren(code);
    target.textContent = "Selected";
  }
  setTimeout(() => target.replaceChildren("Copy"), 1500);
}
