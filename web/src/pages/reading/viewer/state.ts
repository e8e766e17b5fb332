// How the reader is looking at a scan. Nothing here changes the study.

import { batch, signal } from "@preact/signals";
import { type Axis, clamp, moved, PLANES, type Plane, type PlaneName, type Point, pointOf } from "./geometry";
import type { Scan } from "./scan";

export interface Window {
  level: number;
  width: number;
}

export const WINDOWS = {
  Lung: { level: -600, width: 1500 },
  "Soft tissue": { level: 40, width: 400 },
  Bone: { level: 400, width: 1800 },
  Liver: { level: 60, width: 160 },
} satisfies Record<string, Window>;

export const MIP_MM = 10;
const NODULE_ZOOM = 2.5;
const ZOOM_LIMITS = [0.7, 20] as const;

export type Tool = "point" | "add" | "brush" | "calcium" | "length" | "axes" | "region";

export interface Measurement {
  id: string;
  scan: Scan;
  plane: Plane;
  isRegion: boolean;
  /** Two for a length, four for a long and a short axis; for a region, its centre and one on its rim. */
  points: () => Point[];
  erase: () => void;
}

export class ViewerState {
  /** Where the three planes cross. */
  readonly cursor;
  /** The point in the middle of each plane's pane. */
  readonly centers;
  readonly plane = signal(PLANES.axial);
  readonly zoom = signal(1);
  readonly window = signal<Window>(WINDOWS.Lung);
  readonly tool = signal<Tool>("point");
  readonly brush = signal({ part: "whole" as "whole" | "core", erase: false, radiusMm: 1.5 });
  /** The one that was touched last comes last. */
  readonly measurements = signal<Measurement[]>([]);
  readonly mip = signal(false);
  readonly marks = signal(true);
  readonly attention = signal(false);
  readonly comparing = signal(true);
  readonly single = signal(false);
  readonly hasDrawn = signal(false);

  constructor(readonly scan: Scan) {
    this.cursor = signal(scan.grid.center);
    this.centers = signal(everywhere(scan.grid.center));
  }

  /** Those that were touched last, while they are in hand. */
  get calipers(): Measurement | undefined {
    const last = this.measurements.value.at(-1);
    return ["length", "axes"].includes(this.tool.value) && !last?.isRegion ? last : undefined;
  }

  keep(measurement: Measurement): void {
    this.measurements.value = [...this.measurements.value.filter(({ id }) => id !== measurement.id), measurement];
  }

  erase(measurements = this.measurements.value): void {
    for (const measurement of measurements) measurement.erase();
    this.measurements.value = this.measurements.value.filter(({ id }) => !measurements.some((gone) => gone.id === id));
  }

  /** While zoomed in, the planes other than the one that is being worked in follow. */
  point(point: Point, from: Plane = this.plane.value): void {
    const { grid } = this.scan;
    const inside = pointOf((axis) => clamp(point[axis], grid.mm(axis, 0), grid.mm(axis, grid.size[axis] - 1)));
    batch(() => {
      this.cursor.value = inside;
      if (this.zoom.value > 1)
        this.centers.value = { ...everywhere(inside), [from.name]: this.centers.value[from.name] };
    });
  }

  /** Whether something of this radius is in the main pane. */
  isShowing(point: Point, radiusMm: number): boolean {
    const { grid } = this.scan;
    const { name, normal, across, down } = this.plane.value;
    const center = this.centers.value[name];
    const isInField = (axis: Axis) => Math.abs(point[axis] - center[axis]) <= grid.extent(axis) / 2 / this.zoom.value;
    const isCut = Math.abs(point[normal] - this.cursor.value[normal]) <= radiusMm + grid.spacing[normal];
    return isCut && isInField(across) && isInField(down);
  }

  scroll(slices: number, plane: Plane = this.plane.value): void {
    const { grid } = this.scan;
    const index = grid.index(plane.normal, this.cursor.value[plane.normal]) + slices;
    this.point(moved(this.cursor.value, plane.normal, grid.mm(plane.normal, index)), plane);
  }

  zoomTo(point: Point): void {
    batch(() => {
      this.point(point);
      this.centers.value = everywhere(point);
      this.zoom.value = Math.max(this.zoom.value, NODULE_ZOOM);
    });
  }

  /** About the cursor, which stays where it is on the screen. */
  zoomBy(factor: number): void {
    const zoom = clamp(this.zoom.value * factor, ...ZOOM_LIMITS);
    const cursor = this.cursor.value;
    const closer = (center: Point) =>
      pointOf((axis) => cursor[axis] + ((center[axis] - cursor[axis]) * this.zoom.value) / zoom);
    const { axial, coronal, sagittal } = this.centers.value;
    batch(() => {
      this.centers.value = { axial: closer(axial), coronal: closer(coronal), sagittal: closer(sagittal) };
      this.zoom.value = zoom;
    });
  }

  pan(plane: Plane, from: Point, to: Point): void {
    const center = this.centers.value[plane.name];
    this.centers.value = { ...this.centers.value, [plane.name]: pointOf((a) => center[a] + from[a] - to[a]) };
  }

  fit(): void {
    batch(() => {
      this.zoom.value = 1;
      this.centers.value = everywhere(this.scan.grid.center);
    });
  }

  /** By a drag, in pixels: across for the width and down for the level. A narrow window moves more finely. */
  adjustWindow(right: number, down: number): void {
    const { level, width } = this.window.value;
    const huPerPixel = Math.max(width / 400, 1);
    this.window.value = {
      level: clamp(Math.round(level + down * huPerPixel), -1024, 3000),
      width: clamp(Math.round(width + right * huPerPixel), 2, 5000),
    };
  }

  project(isOn: boolean): void {
    if (isOn && needsSlice(this.tool.value)) this.use("point");
    this.mip.value = isOn;
  }

  use(tool: Tool): void {
    batch(() => {
      this.tool.value = tool;
      if (needsSlice(tool)) this.mip.value = false;
      if (tool === "brush" || tool === "calcium") this.marks.value = true;
      if (tool === "calcium") this.window.value = WINDOWS["Soft tissue"];
    });
  }
}

/** A projection hides the depth of what is clicked, measured or painted. */
const needsSlice = (tool: Tool) => tool !== "point";

function everywhere(point: Point): Record<PlaneName, Point> {
  return { axial: point, coronal: point, sagittal: point };
}
