// Cornerstone is most of the pages' code, so it loads apart from the rest.

import { signal } from "@preact/signals";

type Cornerstone = typeof import("./viewport") & typeof import("./measuring");

export const cornerstone = signal<Cornerstone | undefined>(undefined);

export async function loadCornerstone(): Promise<void> {
  const [viewport, measuring] = await Promise.all([import("./viewport"), import("./measuring")]);
  cornerstone.value ??= { ...viewport, ...measuring };
}
