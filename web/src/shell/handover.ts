import { effect } from "@preact/signals";
import { user } from "./session";

/** Runs when another person logs in on this page. Someone whose log-in only ran out finds everything as it was. */
export function onHandover(forget: () => void): void {
  let last: string | undefined;
  effect(() => {
    const name = user.value?.username;
    if (name && last && name !== last) forget();
    last = name ?? last;
  });
}
