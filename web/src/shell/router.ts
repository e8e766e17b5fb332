// Addresses are `#/page` or `#/page/id`. They hold our own ids alone, never a patient's facts.

import { signal } from "@preact/signals";

function parsed() {
  const [page = "", id = ""] = location.hash.slice(2).split("/");
  return { page, id };
}

export const address = signal(parsed());

addEventListener("hashchange", () => {
  address.value = parsed();
});

export const hrefOf = (page: string, id?: string): string => (id ? `#/${page}/${id}` : `#/${page}`);

/** With `replace`, Back skips the page that is left. */
export function go(href: string, { replace = false } = {}): void {
  if (replace) location.replace(href);
  else location.assign(href);
}
