import { caliperText } from "./calipers";
import { type Camera, distance, moved, type Point } from "./geometry";
import type { Scan } from "./scan";
import type { Measurement, ViewerState } from "./state";

const OFFSET = 10;

function labelOf({ scan, plane, isRegion }: Measurement, points: Point[]): { text: string; beside: Point[] } {
  const [center, rim] = points;
  if (!isRegion || !center || !rim) return { text: caliperText(points), beside: points };
  const radiusMm = distance(center, rim);
  const beside = [moved(center, plane.across, center[plane.across] + radiusMm)];
  const found = scan.voxels.region(plane, center, radiusMm);
  if (!found) return { text: "", beside };
  const { mean, deviation, lowest, highest } = found;
  return { text: `${Math.round(mean)} ± ${Math.round(deviation)} HU (${lowest} to ${highest})`, beside };
}

/** The figures of the measurements on this slice. */
export function Labels({ viewer, scan, camera }: { viewer: ViewerState; scan: Scan; camera: Camera }) {
  const { plane, center } = camera;
  const sliceOf = (point: Point) => scan.grid.index(plane.normal, point[plane.normal]);
  return viewer.measurements.value.map((measurement) => {
    const points = measurement.points();
    const isHere = measurement.scan === scan && measurement.plane === plane;
    if (!isHere || points.some((point) => sliceOf(point) !== sliceOf(center))) return null;
    const { text, beside } = labelOf(measurement, points);
    const [x = 0, y = 0] = beside.map((point) => camera.toScreen(point)).sort((a, b) => b[0] - a[0])[0] ?? [];
    return (
      <text key={measurement.id} class="measured" x={x + OFFSET} y={y - OFFSET}>
        {text}
      </text>
    );
  });
}
