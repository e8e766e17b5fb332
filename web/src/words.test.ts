import fc from "fast-check";
import { expect, test } from "vitest";
import { parseNumber } from "./words";

const SIZE = { min: 0.5, max: 300 };

test("a size reads the same with a point or a comma", () => {
  const property = fc.property(fc.integer({ min: 5, max: 3000 }), fc.constantFrom(".", ","), (tenths, mark) => {
    expect(parseNumber(` ${(tenths / 10).toFixed(1).replace(".", mark)} `, SIZE)).toBe(tenths / 10);
  });
  fc.assert(property, { seed: 1 });
});

test.each(["1e1", "0x10", "1.2.3", "12 x 9", "0.4", "301", "-"])("%s is refused with the range", (text) => {
  expect(() => parseNumber(text, SIZE)).toThrow("Enter a number from 0.5 to 300.");
});
