// Points are patient LPS in millimetres.

import type { Schemas } from "../../../api/client";

export type Point = [number, number, number];
export type Axis = 0 | 1 | 2;
export type PlaneName = "axial" | "coronal" | "sagittal";

export interface Plane {
  name: PlaneName;
  normal: Axis;
  across: Axis;
  down: Axis;
  /** -1 where the coordinate rises up the screen. */
  sign: 1 | -1;
  leftLetter: string;
  topLetter: string;
}

export const PLANES: Record<PlaneName, Plane> = {
  axial: { name: "axial", normal: 2, across: 0, down: 1, sign: 1, leftLetter: "R", topLetter: "A" },
  coronal: { name: "coronal", normal: 1, across: 0, down: 2, sign: -1, leftLetter: "R", topLetter: "H" },
  sagittal: { name: "sagittal", normal: 0, across: 1, down: 2, sign: -1, leftLetter: "A", topLetter: "H" },
};

export const pointOf = (coordinate: (axis: Axis) => number): Point => [coordinate(0), coordinate(1), coordinate(2)];
export const moved = (point: Point, axis: Axis, mm: number): Point => pointOf((a) => (a === axis ? mm : point[a]));
export const middle = (one: Point, other: Point): Point => pointOf((axis) => (one[axis] + other[axis]) / 2);
export const distance = (one: Point, other: Point): number => Math.hypot(...pointOf((axis) => one[axis] - other[axis]));
export const clamp = (value: number, low: number, high: number): number => Math.min(Math.max(value, low), high);

/** Axis-aligned voxels, x fastest. */
export class Grid {
  readonly size: Point;
  readonly strides: Point;
  readonly spacing: Point;
  readonly origin: Point;

  constructor({ shape, spacing_mm, origin_mm }: Schemas["Grid"]) {
    this.size = shape.toReversed() as Point;
    this.strides = [1, this.size[0], this.size[0] * this.size[1]];
    this.spacing = spacing_mm;
    this.origin = origin_mm;
  }

  get center(): Point {
    return pointOf((axis) => this.mm(axis, (this.size[axis] - 1) / 2));
  }

  extent(axis: Axis): number {
    return this.size[axis] * this.spacing[axis];
  }

  mm(axis: Axis, index: number): number {
    return this.origin[axis] + index * this.spacing[axis];
  }

  /** In voxels, with the fraction. */
  position(axis: Axis, mm: number): number {
    return (mm - this.origin[axis]) / this.spacing[axis];
  }

  /** Of the nearest voxel. */
  index(axis: Axis, mm: number): number {
    return clamp(Math.round(this.position(axis, mm)), 0, this.size[axis] - 1);
  }

  contains(point: Point): boolean {
    return ([0, 1, 2] as const).every((axis) => Math.abs(point[axis] - this.center[axis]) <= this.extent(axis) / 2);
  }

  offset(point: Point): number {
    return pointOf((axis) => this.index(axis, point[axis]) * this.strides[axis]).reduce((sum, part) => sum + part);
  }
}

/** Where one plane of the patient lies in a pane, in CSS pixels. */
export class Camera {
  constructor(
    readonly plane: Plane,
    readonly center: Point,
    readonly pixelsPerMm: number,
    readonly width: number,
    readonly height: number,
  ) {}

  toScreen(point: Point): [number, number] {
    const { across, down, sign } = this.plane;
    return [
      this.width / 2 + (point[across] - this.center[across]) * this.pixelsPerMm,
      this.height / 2 + sign * (point[down] - this.center[down]) * this.pixelsPerMm,
    ];
  }

  toPatient(x: number, y: number): Point {
    const { across, down, sign } = this.plane;
    const point: Point = [...this.center];
    point[across] += (x - this.width / 2) / this.pixelsPerMm;
    point[down] += (sign * (y - this.height / 2)) / this.pixelsPerMm;
    return point;
  }
}

/** The same places in this scan and in the prior. */
export type Landmarks = [Point, Point][];

/** A point of one scan (0 is this one, 1 the prior) in the other: the landmarks' shifts, weighted by closeness. */
export function carried(point: Point, landmarks: Landmarks, from: 0 | 1): Point {
  const to = from ? 0 : 1;
  const weighted = landmarks.map((pair) => ({ pair, weight: 1 / (distance(pair[from], point) ** 2 + 4) ** 2 }));
  const total = weighted.reduce((sum, { weight }) => sum + weight, 0);
  return pointOf((axis) =>
    weighted.reduce((mm, { pair, weight }) => mm + (weight / total) * (pair[to][axis] - pair[from][axis]), point[axis]),
  );
}
