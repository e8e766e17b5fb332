import type { Schemas } from "../../api/client";
import { distance } from "./viewer/geometry";

type Placed = Pick<Schemas["Nodule"], "center_mm" | "long_mm" | "number">;
const LEAST_REACH_MM = 3;

/**
 * Keys that stay with nodules while a study is open. A match or a redraft may renumber a nodule, and the brush moves
 * its centre, but what the reader has chosen or typed must stay with it.
 */
export class Identities<Nodule extends Placed> {
  private nodules = new Map<number, Nodule>();
  private count = 0;

  take(nodules: Nodule[]): void {
    const pairs = [...this.nodules].flatMap(([key, before]) =>
      nodules.map((now) => ({ key, before, now, apart: distance(before.center_mm, now.center_mm) })),
    );
    const reach = (one: Nodule, other: Nodule) =>
      one.number === other.number ? Math.max(one.long_mm, other.long_mm, LEAST_REACH_MM) : LEAST_REACH_MM;
    const left = new Set(nodules);
    const taken = new Map<number, Nodule>();
    for (const { key, before, now, apart } of pairs.sort((one, other) => one.apart - other.apart)) {
      if (apart <= reach(before, now) && !taken.has(key) && left.delete(now)) taken.set(key, now);
    }
    for (const nodule of left) taken.set(++this.count, nodule);
    this.nodules = taken;
  }

  keyOf(nodule: Nodule): number {
    return [...this.nodules].find(([, each]) => each === nodule)?.[0] ?? 0;
  }

  noduleOf(key: number): Nodule | undefined {
    return this.nodules.get(key);
  }
}
