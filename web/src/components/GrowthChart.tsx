import "./GrowthChart.css";

export interface Sized {
  date: string;
  mean_mm: number;
  solid_mm: number | null;
  type: string | null;
}

const WIDTH = 400;
const HEIGHT = 130;
const TOP = 20;
const BOTTOM = 108;
const MARGIN = 38;
/** A date needs this much room, so exams that lie closer in time are drawn this far apart. */
const LEAST_STEP = 68;

function placesOf(measurements: Sized[]): number[] {
  const times = measurements.map(({ date }) => Date.parse(date));
  const [first = 0] = times;
  const span = (times.at(-1) ?? 0) - first || 1;
  const step = Math.min(LEAST_STEP, (WIDTH - 2 * MARGIN) / Math.max(times.length - 1, 1));
  const room = WIDTH - 2 * MARGIN - step * (times.length - 1);
  return times.map((time, index) => MARGIN + step * index + (room * (time - first)) / span);
}

/** A nodule's mean diameter over time, and its solid core where it has one. Oldest first. */
export function GrowthChart({ measurements }: { measurements: Sized[] }) {
  const places = placesOf(measurements);
  const largest = Math.max(...measurements.map(({ mean_mm }) => mean_mm));
  const isCrowded = (WIDTH - 2 * MARGIN) / (measurements.length - 1) < LEAST_STEP;

  function line(name: "whole" | "core", sizeOf: (measurement: Sized) => number, shift: number) {
    const points = measurements.map((each, index) => {
      const mm = sizeOf(each);
      return { x: places[index] ?? 0, y: BOTTOM - ((BOTTOM - TOP) * mm) / largest, mm };
    });
    return (
      <g class={name}>
        <polyline points={points.map(({ x, y }) => `${x},${y}`).join(" ")} />
        {points.map(({ x, y, mm }) => (
          <g key={x}>
            <circle cx={x} cy={y} r={3.5} />
            <text x={x} y={Math.min(y + shift, BOTTOM - 6)}>
              {name === "core" && "core "}
              {mm.toFixed(1)}
              {!isCrowded && " mm"}
            </text>
          </g>
        ))}
      </g>
    );
  }

  const sizes = measurements.map(({ date, mean_mm }) => `${mean_mm.toFixed(1)} mm on ${date}`).join(", ");
  return (
    <svg class="growth" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={`Size over time: ${sizes}`}>
      <line x1={0} x2={WIDTH} y1={BOTTOM} y2={BOTTOM} />
      {measurements.some(({ type }) => type === "part_solid") && line("core", ({ solid_mm }) => solid_mm ?? 0, 15)}
      {line("whole", ({ mean_mm }) => mean_mm, -8)}
      {measurements.map(({ date }, index) => (
        <text key={places[index]} class="date" x={places[index]} y={HEIGHT - 6}>
          {isCrowded ? date.slice(2, 7) : date}
        </text>
      ))}
    </svg>
  );
}
