// The mouse in a pane.

import { signal } from "@preact/signals";
import { type Camera, distance, type Point } from "./geometry";
import type { ViewerState } from "./state";

const DRAG_PIXELS = 4;
const WHEEL_STEP = 40;
const MOST_STROKE_POINTS = 500;
const LEFT = 0;
const RIGHT = 2;

export interface Target {
  camera: Camera;
  onClick: (point: Point) => void;
  /** Given where the brush works. It resolves when the stroke is saved or refused. */
  onStroke?: (points: Point[]) => Promise<unknown>;
}

export class Pointer {
  target?: Target;
  /** In pixels of the pane. */
  readonly hover = signal<[number, number] | null>(null);
  /** Those being drawn or saved. */
  readonly strokes = signal<Point[][]>([]);
  private press?: { button: number; at: [number, number]; hasDragged: boolean; stroke?: Point[] };
  private wasClick = false;
  private wheeled = 0;

  constructor(private readonly viewer: ViewerState) {}

  down = (event: PointerEvent): void => {
    const { target } = this;
    // Keys go to the viewer from here on, and what was typed is saved.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    const isMeasuring = ["length", "axes", "region"].includes(this.viewer.tool.value);
    if (!target || (isMeasuring && event.button === LEFT)) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    const at = pixelsOf(event);
    this.press = { button: event.button, at, hasDragged: false };
    if (target.onStroke && event.button === LEFT) {
      this.press.stroke = [target.camera.toPatient(...at)];
      this.strokes.value = [...this.strokes.value, this.press.stroke];
    }
  };

  move = (event: PointerEvent): void => {
    const { press, target, viewer } = this;
    const at = pixelsOf(event);
    this.hover.value = at;
    if (!press || !target) return;
    const right = at[0] - press.at[0];
    const down = at[1] - press.at[1];
    const point = target.camera.toPatient(...at);
    if (press.stroke) {
      const isApart = distance(press.stroke.at(-1) ?? point, point) >= viewer.brush.value.radiusMm / 3;
      if (isApart && press.stroke.length < MOST_STROKE_POINTS) press.stroke.push(point);
    } else if (press.hasDragged || Math.hypot(right, down) >= DRAG_PIXELS) {
      if (press.button === RIGHT) viewer.adjustWindow(right, down);
      else if (event.shiftKey && press.button === LEFT && viewer.tool.value === "point") target.onClick(point);
      else viewer.pan(target.camera.plane, target.camera.toPatient(...press.at), point);
      press.at = at;
      press.hasDragged = true;
    }
  };

  up = async (event: PointerEvent): Promise<void> => {
    const { press, target } = this;
    this.press = undefined;
    this.wasClick = press?.button === LEFT && !press.hasDragged && !press.stroke;
    if (press?.stroke) {
      if (event.type === "pointerup") await target?.onStroke?.(press.stroke);
      this.strokes.value = this.strokes.value.filter((other) => other !== press.stroke);
    }
  };

  /** A click event, unlike a pointer's, counts: the second of a double click must not add or remove once more. */
  click = (event: MouseEvent): void => {
    if (this.wasClick && event.detail < 2) this.target?.onClick(this.target.camera.toPatient(...pixelsOf(event)));
  };

  leave = (): void => {
    this.hover.value = null;
  };

  wheel = (event: WheelEvent): void => {
    event.preventDefault();
    if (this.press?.stroke) return;
    if (event.ctrlKey) {
      this.viewer.zoomBy(Math.exp(-0.15 * Math.sign(event.deltaY)));
      return;
    }
    // A mouse's notch is one slice; a touchpad's many small steps add up to one.
    this.wheeled += event.deltaMode ? Math.sign(event.deltaY) * WHEEL_STEP : event.deltaY;
    if (Math.abs(this.wheeled) < WHEEL_STEP) return;
    this.viewer.scroll(-Math.sign(this.wheeled), this.target?.camera.plane);
    this.wheeled = 0;
  };
}

function pixelsOf(event: MouseEvent): [number, number] {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
