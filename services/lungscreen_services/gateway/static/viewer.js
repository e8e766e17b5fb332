// The three planes, or the scan beside its prior, all following one cursor.

import { button, fill, h } from "./dom.js";
import { Pane, PLANES } from "./pane.js";
import { carry } from "./scan.js";

const WINDOWS = { lung: [-1350, 150], soft: [-160, 240] };
const MIP_MM = 10;
const NODULE_ZOOM = 2.5;

export class Viewer {
  /** `on` has add(point), choose(number) and help(). */
  constructor(scan, signal, on) {
    Object.assign(this, { scan, on, cursor: scan.center, center: scan.center, candidates: [], prior: null, landmarks: [], chosen: null });
    this.state = { plane: "axial", zoom: 1, soft: false, mip: false, marks: true, attention: false, comparing: false, adding: false, faint: false, editable: false };
    const handlers = {
      scroll: (pane, slices) => this.scroll(slices, pane.view.plane),
      zoom: (factor) => this.zoom(factor),
      pan: (shift) => this.update({}, (this.center = this.center.map((mm, axis) => mm + shift[axis]))),
      click: (pane, point) => this.click(pane.view.scan === scan ? point : carry(point, this.landmarks, 1), pane.view.scan === scan),
    };
    this.panes = [0, 1, 2].map(() => new Pane(handlers));
    this.toolbar = h("div.toolbar.row");
    this.grid = h("div.panes", this.panes.map((pane) => pane.node));
    this.node = h("section.viewer", this.toolbar, this.grid);
    const observer = new ResizeObserver(() => this.redraw());
    observer.observe(this.grid);
    signal.addEventListener("abort", () => observer.disconnect());
    this.update();
  }

  /** Each: the key, what it does, and for those on the toolbar, a label, whether it is on, and whether it is offered. */
  get commands() {
    const { state } = this;
    const toggle = (key, name, help, label, offered = true) => ({ key, help, label, offered, on: state[name], run: () => this.update({ [name]: !state[name] }) });
    return [
      ...Object.entries(PLANES).map(([plane, { name }], index) => ({ key: `${index + 1}`, help: `${name} view`, label: name, offered: true, on: state.plane === plane, run: () => this.update({ plane }) })),
      toggle("w", "soft", "Lung or soft-tissue window", "Soft tissue"),
      toggle("m", "mip", `MIP slab of ${MIP_MM} mm`, "MIP"),
      toggle("o", "marks", "Outlines and axes", "Outlines"),
      toggle("h", "attention", "Where SCCNN's attention fell (axial)", "Attention"),
      toggle("p", "comparing", "The prior beside this scan", "Prior", Boolean(this.prior)),
      toggle("a", "adding", "Add a nodule with the next click", "Add nodule", state.editable),
      { key: "0", help: "Fit the whole scan", label: "Fit", offered: true, run: () => this.update({ zoom: 1 }, (this.center = this.scan.center)) },
      { key: "+", help: "Zoom in (or Ctrl and wheel); drag to move", offered: true, run: () => this.zoom(1.3) },
      { key: "-", help: "Zoom out", offered: true, run: () => this.zoom(1 / 1.3) },
      { key: "ArrowUp", help: "Next slice (or wheel)", offered: true, run: () => this.scroll(1) },
      { key: "ArrowDown", help: "Previous slice", offered: true, run: () => this.scroll(-1) },
      { key: "?", help: "These shortcuts", label: "Keys", offered: true, run: this.on.help },
    ];
  }

  update(changes = {}) {
    Object.assign(this.state, changes);
    const shown = this.commands.filter((command) => command.label && command.offered);
    const look = JSON.stringify(shown.map(({ label, on }) => [label, on]));
    if (look !== this.look) {
      const run = (key) => this.commands.find((command) => command.key === key).run();
      fill(this.toolbar, shown.map(({ key, help, label, on }) => button(label, () => run(key), { title: `${help} (${key})`, "aria-pressed": Boolean(on) })));
    }
    this.look = look;
    this.redraw();
  }

  zoom(factor) {
    const zoom = Math.min(Math.max(this.state.zoom * factor, 0.7), 16);
    // About the cursor, which stays where it is on the screen.
    this.center = this.center.map((mm, axis) => this.cursor[axis] + ((mm - this.cursor[axis]) * this.state.zoom) / zoom);
    this.update({ zoom });
  }

  scroll(slices, { normal } = PLANES[this.state.plane]) {
    const { scan } = this;
    this.cursor = this.cursor.with(normal, scan.mm(normal, scan.index(normal, this.cursor[normal] + slices * scan.spacing[normal])));
    this.redraw();
  }

  jumpTo(point, zoomIn = true) {
    this.cursor = point;
    if (zoomIn) this.center = point;
    this.update({ zoom: zoomIn ? Math.max(this.state.zoom, NODULE_ZOOM) : this.state.zoom });
  }

  click(point, inThisScan) {
    if (this.state.adding && inThisScan) {
      this.update({ adding: false });
      return this.on.add(point);
    }
    this.jumpTo(point, false);
    const hit = this.scan.nodules.find((nodule) => this.scan.outlines.get(nodule.number)?.at(point) > 100);
    if (hit) this.on.choose(hit.number);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.grid.clientWidth) this.draw();
    });
  }

  draw() {
    const { state, scan, cursor, center } = this;
    const comparing = state.comparing && this.prior;
    this.grid.classList.toggle("comparing", Boolean(comparing));
    this.grid.classList.toggle("adding", state.adding);
    this.panes[2].node.hidden = Boolean(comparing);
    const main = {
      ...{ scan, sizedBy: scan, cursor, center, zoom: state.zoom, marks: state.marks, attention: state.attention, chosen: this.chosen },
      plane: PLANES[state.plane],
      window: WINDOWS[state.soft ? "soft" : "lung"],
      slabMm: state.mip ? MIP_MM : 0,
      candidates: state.faint ? this.candidates : [],
      label: comparing ? "This exam · " : "",
    };
    this.panes[0].draw(main);
    if (comparing) {
      const there = carry(cursor, this.landmarks);
      const shifted = center.map((mm, axis) => mm + there[axis] - cursor[axis]);
      this.panes[1].draw({ ...main, scan: this.prior, cursor: there, center: shifted, candidates: [], label: `Prior ${this.prior.date} · ` });
    } else {
      Object.values(PLANES).filter((plane) => plane !== main.plane).forEach((plane, index) => this.panes[index + 1].draw({ ...main, plane }));
    }
  }
}
