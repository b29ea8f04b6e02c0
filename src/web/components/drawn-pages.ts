import { useRef, useState } from "preact/hooks";
import type { OpenSession } from "../state/open-session.ts";
import type { RowPage } from "../state/row-pages.ts";

const KEPT_PAGES = 12;

interface DrawnPages {
  pages: readonly RowPage[];
  hasEarlier: boolean;
  showEarlier(): Promise<void>;
}

/**
 * While the end is followed, only the last few hundred rows are in the document. Rows out of sight
 * still cost the browser something in every frame. Nothing is taken away from someone who is reading.
 */
export function useDrawnPages(session: OpenSession, following: boolean): DrawnPages {
  const held = session.rows.pages.value;
  const hidden = useRef(0);
  const [, redraw] = useState({});
  // A snapshot after a long disconnection can leave fewer pages than were hidden.
  if (following || hidden.current >= held.length) hidden.current = Math.max(0, held.length - KEPT_PAGES);

  return {
    pages: held.slice(hidden.current),
    hasEarlier: hidden.current > 0 || session.hasOlder.value,
    async showEarlier() {
      if (hidden.current === 0) await session.attempt(session.view.loadOlder());
      else hidden.current = Math.max(0, hidden.current - KEPT_PAGES);
      redraw({});
    },
  };
}
