import fc from "fast-check";
import { expect, test } from "vitest";
import { bundled } from "./files";

const picked = (name: string, folder?: string) => ({ file: new File([], name), folder });
const shapes = (...files: ReturnType<typeof picked>[]) => bundled(files).map(({ name, files }) => [name, files.length]);

test("each archive gets a bar of its own", () => {
  expect(shapes(picked("a.ZIP"), picked("b.tar.gz"))).toEqual([
    ["a.ZIP", 1],
    ["b.tar.gz", 1],
  ]);
});

test("the folders and loose files of one drop stay together", () => {
  expect(shapes(picked("1.dcm", "lung"), picked("2.dcm", "lung"), picked("old.zip", "lung"))).toEqual([["lung", 3]]);
  expect(shapes(picked("1.dcm", "lung"), picked("1.dcm", "dose"))).toEqual([["lung and 1 other", 2]]);
  expect(shapes(picked("scan.mhd"), picked("scan.raw"))).toEqual([["scan.mhd and 1 other", 2]]);
});

test("every file is sent exactly once", () => {
  const file = fc.tuple(fc.constantFrom("a.zip", "b.nii.gz", "1"), fc.constantFrom(undefined, "one", "two"));
  const property = fc.property(fc.array(file), (names) => {
    const sent = bundled(names.map(([name, folder]) => picked(name, folder))).flatMap(({ files }) => files);
    expect([sent.length, new Set(sent).size]).toEqual([names.length, names.length]);
  });
  fc.assert(property, { seed: 1 });
});
