// Who is logged in, and whether the service answers.

import { batch, signal } from "@preact/signals";
import { type ApiError, api, call, connection, retried, type Schemas } from "../api/client";
import { closeDialogs, resumeDialogs, suspendDialogs } from "../components/dialogs";
import { saveAll, unsaved } from "../components/saving";

export type Role = "reader" | "coordinator" | "administrator";

/** Undefined until the service has said; null when nobody is logged in. */
export const user = signal<Schemas["Identity"] | null | undefined>(undefined);
/** The user's log-in has ended. Their page waits, hidden, with all that was typed. */
export const hasExpired = signal(false);
export const isAnswering = signal(true);
let loggedInAt = 0;

export const hasRole = (...roles: Role[]): boolean => roles.some((role) => user.value?.roles.includes(role));

export async function restoreSession(): Promise<void> {
  const ask = () =>
    call(api.GET("/v1/session")).catch((error: ApiError) => (error.status === 401 ? null : Promise.reject(error)));
  user.value = await retried(ask, new AbortController().signal).catch(() => null);
}

export async function logIn(username: string, password: string): Promise<void> {
  const identity = await call(api.POST("/v1/session", { body: { username, password } }));
  loggedInAt = performance.now();
  batch(() => {
    if (user.value && user.value.username !== identity.username) {
      // Nothing that one person typed may be sent in another's name.
      for (const entry of unsaved.value) entry.discard();
      closeDialogs();
    }
    user.value = identity;
    hasExpired.value = false;
    resumeDialogs();
  });
}

export async function logOut(): Promise<void> {
  await saveAll();
  await call(api.DELETE("/v1/session"));
  sessionStorage.clear();
  user.value = null;
}

connection.addEventListener("unauthorized", (event) => {
  const askedAt = (event as CustomEvent<number>).detail;
  if (!user.value || hasExpired.value || askedAt < loggedInAt) return;
  hasExpired.value = true;
  suspendDialogs();
});
for (const outcome of ["answered", "unanswered"]) {
  connection.addEventListener(outcome, () => {
    isAnswering.value = outcome === "answered";
  });
}
