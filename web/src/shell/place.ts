// Back returns to the same list and place. A search names patients, so the browser's history gets only a key to it.

import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { onHandover } from "./handover";

interface Place {
  view?: unknown;
  scrollTop: number;
  /** The address of the link that had the focus. */
  link?: string | null;
}

const places = new Map<number, Place>();
onHandover(() => places.clear());

function currentPlace(): Place {
  const key: number = history.state?.place ?? performance.timeOrigin + performance.now();
  history.replaceState({ place: key }, "");
  const place = places.get(key) ?? { scrollTop: 0 };
  places.set(key, place);
  return place;
}

/** What a list shows, such as its search and its page, and a function that changes part of it. */
export function useView<View extends object>(initial: View): [View, (change: Partial<View>) => void] {
  const place = useMemo(currentPlace, []);
  const [view, setView] = useState((place.view as View | undefined) ?? initial);
  place.view = view;
  return [view, (change) => setView((before) => ({ ...before, ...change }))];
}

/** Restores the scroll position and the focus once the page has its content, and notes them from then on. */
export function usePlace(isLoaded: boolean): void {
  const place = useMemo(currentPlace, []);
  useLayoutEffect(() => {
    const main = document.querySelector("main");
    if (!isLoaded || !main) return;
    main.scrollTop = place.scrollTop;
    const links = [...main.querySelectorAll("a")];
    const link = links.find((each) => each.getAttribute("href") === place.link);
    if (document.activeElement === document.body) link?.focus({ preventScroll: true });

    const leaving = new AbortController();
    const note = () => {
      place.scrollTop = main.scrollTop;
      place.link = main.querySelector("a:focus")?.getAttribute("href");
    };
    for (const kind of ["scroll", "focusin"]) main.addEventListener(kind, note, { signal: leaving.signal });
    return () => leaving.abort();
  }, [isLoaded]);
}
