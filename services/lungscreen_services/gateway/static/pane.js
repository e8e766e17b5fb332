// One plane of one scan on a canvas, and the pointer's work in it.

import { h } from "./dom.js";

// For each plane: its normal, the axes across and down the screen, whether that second one points up, and edge letters.
export const PLANES = {
  axial: { name: "Axial", normal: 2, u: 0, v: 1, sign: 1, left: "R", top: "A" },
  coronal: { name: "Coronal", normal: 1, u: 0, v: 2, sign: -1, left: "R", top: "H" },
  sagittal: { name: "Sagittal", normal: 0, u: 1, v: 2, sign: -1, left: "A", top: "H" },
};
const WHEEL_STEP = 40;
const ATTENTION_SIDE = 20;

function paint(image) {
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function attentionPicture(hexadecimal) {
  const gates = hexadecimal.match(/../g).map((byte) => parseInt(byte, 16));
  // The network singles a place out by gating it unlike the rest, whether up or down.
  const usual = gates.toSorted((a, b) => a - b)[gates.length / 2];
  const values = gates.map((gate) => Math.abs(gate - usual));
  const high = Math.max(...values, 1);
  const image = new ImageData(ATTENTION_SIDE, ATTENTION_SIDE);
  values.forEach((value, index) => image.data.set([255, 60, 200, (170 * value) / high], 4 * index));
  return paint(image);
}

export class Pane {
  /** `on` has scroll(pane, slices), zoom(factor), pan(pane, point) and click(pane, point). */
  constructor(on) {
    this.canvas = h("canvas");
    this.node = h("div.pane", this.canvas);
    let [wheel, pressed] = [0, null];
    const onwheel = (event) => {
      event.preventDefault();
      if (event.ctrlKey) return on.zoom(Math.exp(-Math.sign(event.deltaY) * 0.15));
      // A mouse's notch is one slice; a touchpad's many small steps add up to one.
      wheel += event.deltaMode ? Math.sign(event.deltaY) * WHEEL_STEP : event.deltaY;
      if (Math.abs(wheel) < WHEEL_STEP) return;
      on.scroll(this, -Math.sign(wheel));
      wheel = 0;
    };
    this.canvas.addEventListener("wheel", onwheel, { passive: false });
    this.canvas.onpointerdown = (event) => {
      if (!this.view || event.button) return;
      pressed = { x: event.offsetX, y: event.offsetY, dragged: false };
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      if (!pressed || (!pressed.dragged && Math.hypot(x - pressed.x, y - pressed.y) < 4)) return;
      const [before, after] = [this.pointAt(pressed.x, pressed.y), this.pointAt(x, y)];
      on.pan(before.map((mm, axis) => mm - after[axis]));
      pressed = { x, y, dragged: true };
    };
    this.canvas.onpointerup = (event) => {
      if (pressed && !pressed.dragged) on.click(this, this.pointAt(event.offsetX, event.offsetY));
      pressed = null;
    };
  }

  screenOf(u, v) {
    const { plane, center } = this.view;
    return [this.width / 2 + (u - center[plane.u]) * this.scale, this.height / 2 + plane.sign * (v - center[plane.v]) * this.scale];
  }

  pointAt(x, y) {
    const { plane, center } = this.view;
    const point = [];
    point[plane.normal] = this.level;
    point[plane.u] = center[plane.u] + (x - this.width / 2) / this.scale;
    point[plane.v] = center[plane.v] + (plane.sign * (y - this.height / 2)) / this.scale;
    return point;
  }

  draw(view) {
    const { scan, plane, cursor, sizedBy } = (this.view = view);
    ({ clientWidth: this.width, clientHeight: this.height } = this.node);
    const context = (this.context = this.canvas.getContext("2d"));
    Object.assign(this.canvas, { width: this.width * devicePixelRatio, height: this.height * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);
    const extent = (of, axis) => of.size[axis] * of.spacing[axis];
    this.scale = view.zoom * Math.min(this.width / extent(sizedBy, plane.u), this.height / extent(sizedBy, plane.v));
    const slice = scan.index(plane.normal, cursor[plane.normal]);
    this.level = scan.mm(plane.normal, slice);

    const picture = paint(scan.picture(plane, this.level, view.slabMm, view.window));
    this.place(picture, scan.mm(plane.u, -0.5), scan.mm(plane.v, -0.5), extent(scan, plane.u), extent(scan, plane.v));
    if (view.marks) this.drawMarks();

    const position = `${"xyz"[plane.normal]} ${this.level.toFixed(1)} mm`;
    this.write(`${view.label}${plane.name} ${slice + 1}/${scan.size[plane.normal]} · ${position}${view.slabMm ? ` · MIP ${view.slabMm} mm` : ""}`, 8, this.height - 8);
    this.write(plane.left, 8, this.height / 2);
    this.write(plane.top, this.width / 2, 16);
    if (scan.share < 1) this.write(`Loading ${Math.round(100 * scan.share)} %`, 8, 16, "#ffcd28");
    Object.assign(this.canvas.dataset, { slice, drawn: scan.hasSlice(cursor[2]), complete: scan.share === 1 });
  }

  place(picture, u, v, widthMm, heightMm) {
    const { context } = this;
    context.save();
    context.translate(...this.screenOf(u, v));
    context.scale(this.scale, this.scale * this.view.plane.sign);
    context.drawImage(picture, 0, 0, widthMm, heightMm);
    context.restore();
  }

  write(text, x, y, colour = "#cfd5db") {
    Object.assign(this.context, { font: "12px system-ui, sans-serif", fillStyle: "#000b" });
    this.context.fillRect(x - 3, y - 12, this.context.measureText(text).width + 6, 16);
    this.context.fillStyle = colour;
    this.context.fillText(text, x, y);
  }

  stroke(segments, colour, dashes = []) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.4 });
    context.setLineDash(dashes);
    context.beginPath();
    for (const [from, to] of segments) {
      context.moveTo(...this.screenOf(...from));
      context.lineTo(...this.screenOf(...to));
    }
    context.stroke();
    context.setLineDash([]);
  }

  drawMarks() {
    const { scan, plane, cursor, chosen, attention, slabMm } = this.view;
    const flat = (point) => [point[plane.u], point[plane.v]];
    const isNear = (point, mm) => Math.abs(point[plane.normal] - this.level) <= mm + scan.spacing[plane.normal] / 2;
    for (const nodule of scan.nodules) {
      const outline = scan.outlines.get(nodule.number);
      if (!outline) continue;
      const [u, v] = flat(nodule.center_mm);
      const isChosen = nodule.track_uid === chosen;
      if (isChosen && attention && plane === PLANES.axial && nodule.attention && isNear(nodule.center_mm, 4)) {
        const field = outline.attentionField;
        this.place(attentionPicture(nodule.attention), u - field / 2, v - field / 2, field, field);
      }
      const contour = outline.contour(plane, slabMm && isNear(nodule.center_mm, slabMm / 2) ? nodule.center_mm[plane.normal] : this.level);
      const colour = isChosen ? "#ffcd28" : "#37c9a0";
      this.stroke(contour, colour);
      if (contour.length) this.write(`${scan.date ? "then no. " : ""}${nodule.number}`, ...this.screenOf(u + nodule.long_mm / 2 + 2, v), colour);
      if (isChosen && plane === PLANES.axial && isNear(nodule.long_axis_mm[0], 0.01)) {
        this.stroke([nodule.long_axis_mm.map(flat)], "#e62828");
        this.stroke([nodule.short_axis_mm.map(flat)], "#008cff");
      }
    }
    for (const { center_mm, score } of this.view.candidates.filter((candidate) => isNear(candidate.center_mm, 4))) {
      const [u, v] = flat(center_mm);
      const corners = [[u - 7, v - 7], [u + 7, v - 7], [u + 7, v + 7], [u - 7, v + 7]];
      this.stroke(corners.map((corner, index) => [corner, corners[(index + 1) % 4]]), "#ff8ad8", [4, 3]);
      this.write(score.toFixed(2), ...this.screenOf(u + 8, v), "#ff8ad8");
    }
    // The cursor is four ticks at the edges, so that it hides nothing.
    const [x, y] = this.screenOf(...flat(cursor));
    this.context.fillStyle = "#6aaef5";
    for (const tick of [[x, 0, 1.5, 10], [x, this.height - 10, 1.5, 10], [0, y, 10, 1.5], [this.width - 10, y, 10, 1.5]]) this.context.fillRect(...tick);
  }
}
