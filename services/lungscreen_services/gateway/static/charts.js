// Small charts, with every value written on them.

import { h } from "./dom.js";

const [WIDTH, HEIGHT, TOP, BOTTOM] = [360, 130, 18, 108];
const frame = (label, ...children) =>
  h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, h("line", { x1: 0, x2: WIDTH, y1: BOTTOM, y2: BOTTOM }), children);
const scale = (values) => (value) => BOTTOM - ((BOTTOM - TOP) * value) / Math.max(...values, 1e-9);

/** bars: [name, value] */
export function barChart(label, bars, unit = "") {
  const step = WIDTH / Math.max(bars.length, 3);
  const y = scale(bars.map(([, value]) => value));
  return frame(
    label,
    bars.map(([name, value], index) => [
      h("rect", { x: (index + 0.2) * step, width: 0.6 * step, y: y(value), height: BOTTOM - y(value) }),
      h("text.value", { x: (index + 0.5) * step, y: y(value) - 4 }, `${value}${unit}`),
      h("text", { x: (index + 0.5) * step, y: HEIGHT - 6 }, name),
    ]),
  );
}

/** Mean diameter over time, and the solid core where there is one. */
export function growthChart(measurements) {
  const times = measurements.map(({ date }) => Date.parse(date));
  const x = (index) => 40 + ((WIDTH - 80) * (times[index] - times[0])) / (times.at(-1) - times[0]);
  const y = scale(measurements.map((measurement) => measurement.mean_mm));
  const line = (key, shift) => [
    h("polyline", { points: measurements.map((m, i) => `${x(i)},${y(m[key])}`).join(" ") }),
    measurements.map((m, i) => [
      h("circle", { cx: x(i), cy: y(m[key]), r: 3.5 }),
      h("text.value", { x: x(i), y: Math.min(y(m[key]) + shift, BOTTOM - 5) }, `${key === "solid_mm" ? "core " : ""}${m[key].toFixed(1)} mm`),
    ]),
  ];
  return frame(
    "Size over time",
    measurements.some((measurement) => measurement.type === "part_solid") && h("g.second", line("solid_mm", 15)),
    h("g", line("mean_mm", -7)),
    measurements.map(({ date }, index) => h("text", { x: x(index), y: HEIGHT - 6 }, date)),
  );
}
