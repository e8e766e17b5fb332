import fc from "fast-check";
import { expect, test } from "vitest";
import { caliperText } from "./calipers";
import { Camera, carried, Grid, type Landmarks, PLANES, type Point } from "./geometry";
import { Outline } from "./outline";
import { imageNumberAt, Voxels } from "./voxels";

const GRID = { shape: [10, 3, 4], spacing_mm: [0.5, 1, 2] as Point, origin_mm: [-1, 10, -100] as Point };
const coordinate = fc.double({ min: -300, max: 300, noNaN: true });

/** Each voxel holds 100 z + 10 y + x. Only the slabs named have arrived. */
function counted(...slabs: number[]) {
  const voxels = new Voxels(new Grid(GRID));
  const all = Int16Array.from(
    { length: 120 },
    (_, i) => 100 * Math.floor(i / 12) + 10 * (Math.floor(i / 4) % 3) + (i % 4),
  );
  for (const slab of slabs) voxels.put(slab, all.slice(96 * slab, 96 * (slab + 1)).buffer);
  return voxels;
}

test("a pixel leads to the point that is drawn on it", () => {
  const planes = fc.constantFrom(...Object.values(PLANES));
  const property = fc.property(planes, fc.tuple(coordinate, coordinate, coordinate), coordinate, (plane, center, x) => {
    const camera = new Camera(plane, center, 2.7, 640, 480);
    const [backX, backY] = camera.toScreen(camera.toPatient(x, 17));
    expect(backX).toBeCloseTo(x);
    expect(backY).toBeCloseTo(17);
  });
  fc.assert(property, { seed: 1 });
});

test("pictures have the patient's right, the front and the head at the top left", () => {
  const voxels = counted(0, 1);
  expect([...voxels.picture(PLANES.axial, 2, 0).slice(0, 5)]).toEqual([200, 201, 202, 203, 210]);
  expect([...voxels.picture(PLANES.coronal, 1, 0).slice(0, 5)]).toEqual([910, 911, 912, 913, 810]);
  expect([...voxels.picture(PLANES.sagittal, 3, 0).slice(0, 4)]).toEqual([903, 913, 923, 803]);
  expect(voxels.picture(PLANES.axial, 2, 10)[0]).toBe(400);
});

test("what has not arrived is never shown or measured as tissue", () => {
  const voxels = counted(0);
  expect(voxels.picture(PLANES.coronal, 1, 0)[0]).toBe(-1024);
  expect(voxels.at([0, 11, -82])).toBeUndefined();
  expect(voxels.region(PLANES.coronal, [0, 11, -86], 3)).toBeUndefined();
  expect(voxels.region(PLANES.axial, [0, 11, -86], 0.6)).toMatchObject({ mean: 712, lowest: 711, highest: 713 });
  expect(() => voxels.put(1, new ArrayBuffer(10))).toThrow("size");
});

test("a contour runs where the mask crosses one half", () => {
  const grid = { shape: [1, 1, 1], spacing_mm: [2, 2, 2] as Point, origin_mm: [10, 20, 30] as Point };
  const outline = new Outline({ grid, shares: btoa("\xff") });
  const corners = new Set(outline.contour(PLANES.coronal, 20).split(/[ML]/).slice(1));
  expect(corners).toEqual(new Set(["9.00 30.00", "11.00 30.00", "10.00 29.00", "10.00 31.00"]));
  expect(outline.contour(PLANES.coronal, 21.5)).toBe("");
});

test("a landmark is carried to its partner, either way", () => {
  const landmarks: Landmarks = [0, 100].map((x) => [
    [x, 0, 0],
    [x, 0, x / 10 + 5],
  ]);
  expect(carried([100, 0, 0], landmarks, 0)[2]).toBeCloseTo(15);
  expect(carried([0, 0, 5], landmarks, 1)[2]).toBeCloseTo(0);
  expect(carried([1, 2, 3], [], 0)).toEqual([1, 2, 3]);
});

test("image numbers are the files' own, and absent for a volume file", () => {
  expect(imageNumberAt({ image_numbers: [46, 45, 44], to_stack: [0, 0, 0.5, 50] }, [0, 0, -96.4])).toBe(44);
  expect(imageNumberAt({ image_numbers: [], to_stack: [0, 0, 0, 0] }, [0, 0, 0])).toBeNull();
});

test("calipers give the long axis first, however they were drawn", () => {
  const ends = [0, 0, 3, 4, 0, 0, 0, 12.34];
  expect(caliperText([0, 2, 4, 6].map((at) => [ends[at], ends[at + 1], 0] as Point))).toBe("12.3 × 5.0 mm");
});
