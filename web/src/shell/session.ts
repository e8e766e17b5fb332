// Who is logged in, and whether the service answers.

import { signal } from "@preact/signals";
import { api, call, connection, retried, type Schemas } from "../api/client";
import { saveAll } from "../components/saving";

export type Role = "reader" | "coordinator" | "administrator";

/** Undefined until the service has said; null when nobody is logged in. */
export const user = signal<Schemas["Identity"] | null | undefined>(undefined);
export const isAnswering = signal(true);

export const hasRole = (...roles: Role[]): boolean => roles.some((role) => user.value?.roles.includes(role));

export async function restoreSession(): Promise<void> {
  user.value = await retried(() => call(api.GET("/v1/session")), new AbortController().signal).catch(() => null);
}

export async function logIn(username: string, password: string): Promise<void> {
  user.value = await call(api.POST("/v1/session", { body: { username, password } }));
}

export async function logOut(): Promise<void> {
  await saveAll();
  await call(api.DELETE("/v1/session"));
  sessionStorage.clear();
  user.value = null;
}

connection.addEventListener("unauthorized", () => {
  user.value = null;
});
for (const outcome of ["answered", "unanswered"]) {
  connection.addEventListener(outcome, () => {
    isAnswering.value = outcome === "answered";
  });
}
