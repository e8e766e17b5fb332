import type { Camera, Point } from "./geometry";

const GAP = 22;
const TICK = 14;
const BAR_LENGTHS_MM = [100, 50, 20, 10, 5, 2, 1];

/** Where the other two planes cut this one. The lines stop short of the point, and as `ticks` hide nothing at all. */
export function Crosshair({ camera, cursor, ticks }: { camera: Camera; cursor: Point; ticks: boolean }) {
  const { width, height } = camera;
  const [x, y] = camera.toScreen(cursor);
  const across = ticks ? `H${TICK}M${width - TICK} ${y}` : `H${x - GAP}M${x + GAP} ${y}`;
  const down = ticks ? `V${TICK}M${x} ${height - TICK}` : `V${y - GAP}M${x} ${y + GAP}`;
  return (
    <path class={ticks ? "crosshair ticks" : "crosshair"} d={`M0 ${y}${across}H${width}M${x} 0${down}V${height}`} />
  );
}

export function ScaleBar({ camera: { width, height, pixelsPerMm } }: { camera: Camera }) {
  const mm = BAR_LENGTHS_MM.find((length) => length * pixelsPerMm <= width / 4) ?? 1;
  return (
    <g class="scale">
      <rect x={width - 13 - mm * pixelsPerMm} y={height - 13} width={mm * pixelsPerMm + 6} height={8} />
      <path d={`M${width - 10} ${height - 12}v4h${-mm * pixelsPerMm}v-4`} />
      <text x={width - 14} y={height - 17} text-anchor="end">
        {mm} mm
      </text>
    </g>
  );
}
