import { expect, test } from "vitest";
import { Identities } from "./identities";
import type { Point } from "./viewer/geometry";

const nodule = (number: number, x: number) => ({ number, center_mm: [x, 0, 0] as Point, long_mm: 10 });

test("a key follows its nodule through renumbering and brushing, and never passes to another", () => {
  const identities = new Identities();
  const first = nodule(1, 0);
  identities.take([first, nodule(2, 8)]);
  const key = identities.keyOf(first);
  identities.take([nodule(1, 8), nodule(2, 0)]);
  expect(identities.noduleOf(key)).toEqual(nodule(2, 0));
  identities.take([nodule(1, 8), nodule(2, 5)]);
  expect(identities.noduleOf(key)).toEqual(nodule(2, 5));
  identities.take([nodule(2, 8)]);
  expect(identities.noduleOf(key)).toBeUndefined();
});
