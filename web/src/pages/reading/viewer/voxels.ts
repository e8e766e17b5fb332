import { signal } from "@preact/signals";
import { clamp, distance, type Grid, moved, type Plane, type Point } from "./geometry";

export const SLAB_SLICES = 8;
const AIR_HU = -1024;

/** A scan's Hounsfield units, which arrive in slabs of axial slices. */
export class Voxels {
  readonly slabCount: number;
  readonly loaded = signal<ReadonlySet<number>>(new Set());
  private readonly hu: Int16Array;

  constructor(readonly grid: Grid) {
    this.hu = new Int16Array(grid.strides[2] * grid.size[2]);
    this.slabCount = Math.ceil(grid.size[2] / SLAB_SLICES);
  }

  get share(): number {
    return this.loaded.value.size / this.slabCount;
  }

  slabAt(zMm: number): number {
    return Math.floor(this.grid.index(2, zMm) / SLAB_SLICES);
  }

  has(zMm: number): boolean {
    return this.loaded.value.has(this.slabAt(zMm));
  }

  put(slab: number, bytes: ArrayBuffer): void {
    const { size, strides } = this.grid;
    const first = slab * SLAB_SLICES;
    if (bytes.byteLength !== 2 * strides[2] * Math.min(SLAB_SLICES, size[2] - first)) {
      throw new Error("the images that arrived are not of this scan's size");
    }
    this.hu.set(new Int16Array(bytes), first * strides[2]);
    this.loaded.value = new Set([...this.loaded.value, slab]);
  }

  at(point: Point): number | undefined {
    return this.grid.contains(point) && this.has(point[2]) ? this.hu[this.grid.offset(point)] : undefined;
  }

  /** One plane as it is shown, from the top left; with a thickness, the brightest of the slab about it. */
  picture({ normal, across, down, sign }: Plane, index: number, thicknessMm: number): Int16Array {
    const { hu } = this;
    const { size, strides, spacing } = this.grid;
    const loaded = this.loaded.peek();
    const width = size[across];
    const step = strides[across];
    const pixels = new Int16Array(width * size[down]).fill(AIR_HU);
    const reach = Math.floor(thicknessMm / 2 / spacing[normal]);
    for (let layer = Math.max(index - reach, 0); layer <= Math.min(index + reach, size[normal] - 1); layer++) {
      for (let row = 0; row < size[down]; row++) {
        if (!loaded.has(Math.floor((normal === 2 ? layer : row) / SLAB_SLICES))) continue;
        const start = width * (sign > 0 ? row : size[down] - 1 - row);
        let from = layer * strides[normal] + row * strides[down];
        for (let to = start; to < start + width; to++, from += step) {
          pixels[to] = Math.max(pixels[to] as number, hu[from] as number);
        }
      }
    }
    return pixels;
  }

  /** Of the voxels whose centres lie in a circle. Undefined while one of them is missing, or if there is none. */
  region({ across, down }: Plane, center: Point, radiusMm: number) {
    const { grid } = this;
    const values: number[] = [];
    for (let row = grid.index(down, center[down] - radiusMm); row <= grid.index(down, center[down] + radiusMm); row++) {
      const last = grid.index(across, center[across] + radiusMm);
      for (let column = grid.index(across, center[across] - radiusMm); column <= last; column++) {
        const point = moved(moved(center, down, grid.mm(down, row)), across, grid.mm(across, column));
        if (distance(point, center) > radiusMm) continue;
        const value = this.at(point);
        if (value === undefined) return undefined;
        values.push(value);
      }
    }
    if (!values.length) return undefined;
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return {
      mean,
      deviation: Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length),
      lowest: values.reduce((one, other) => Math.min(one, other)),
      highest: values.reduce((one, other) => Math.max(one, other)),
    };
  }
}

interface Numbering {
  image_numbers: (number | null)[];
  to_stack: [number, number, number, number];
}

/** The DICOM image number of the slice nearest to a point. */
export function imageNumberAt({ image_numbers, to_stack }: Numbering, [x, y, z]: Point): number | null {
  const place = Math.round(to_stack[0] * x + to_stack[1] * y + to_stack[2] * z + to_stack[3]);
  return image_numbers[clamp(place, 0, image_numbers.length - 1)] ?? null;
}
