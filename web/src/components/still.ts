// A list that updates itself must not move another patient's button under the pointer between two clicks.

import { signal } from "@preact/signals";
import { useRef } from "preact/hooks";
import type { Query } from "../api/query";

const HELD_MS = 1000;
const isHeld = signal(false);
let timer: number | undefined;

addEventListener("pointerdown", (event) => {
  if (!(event.target instanceof Element && event.target.closest(".listing .actions button"))) return;
  isHeld.value = true;
  clearTimeout(timer);
  timer = window.setTimeout(() => {
    isHeld.value = false;
  }, HELD_MS);
});

/** The query, except that its answer stays as it is for a moment after each click on a row's button. */
export function useStill<Data>(query: Query<Data>): Query<Data> {
  const shown = useRef(query);
  if (!isHeld.value || !shown.current.data) shown.current = query;
  return shown.current;
}
