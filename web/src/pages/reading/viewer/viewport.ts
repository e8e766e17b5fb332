// One plane of one scan in a Cornerstone viewport.
//
// Each plane is a stack of images cut from our voxels and drawn without WebGL. That needs no GPU, shows a slice before
// the volume is whole, and takes one path on every machine.

import {
  cache,
  Enums,
  imageLoader,
  init,
  metaData,
  RenderingEngine,
  setUseCPURendering,
  type Types,
} from "@cornerstonejs/core";
import { type Camera, moved, type Plane, type Point, pointOf } from "./geometry";
import type { Scan } from "./scan";
import type { Window } from "./state";

export interface Frame {
  index: number;
  camera: Camera;
  window: Window;
  thicknessMm: number;
  /** Changes when more of this picture's voxels have arrived. */
  arrived: number;
}

// Set first, so that `init` does not probe for WebGL, which takes long without a GPU.
setUseCPURendering(true, false);
init();
metaData.addProvider((type) => (type === Enums.MetadataModules.GENERAL_SERIES ? { modality: "CT" } : undefined));
export const engine = new RenderingEngine("reading");
let count = 0;

export class Viewport {
  readonly id = `pane-${++count}`;
  private readonly viewport: Types.IStackViewport;
  private wanted?: Frame;
  private shown?: Frame;
  private isDrawing = false;
  private isClosed = false;

  constructor(
    private readonly element: HTMLDivElement,
    readonly scan: Scan,
    readonly plane: Plane,
    private readonly onDrawn: () => void,
  ) {
    engine.enableElement({ viewportId: this.id, type: Enums.ViewportType.STACK, element });
    this.viewport = engine.getViewport(this.id) as Types.IStackViewport;
  }

  /** Frames that are asked for while one is being drawn are skipped, but for the last. */
  async show(frame: Frame): Promise<void> {
    this.wanted = frame;
    if (this.isDrawing) return;
    this.isDrawing = true;
    try {
      while (this.wanted !== this.shown && !this.isClosed) await this.draw(this.wanted);
    } finally {
      this.isDrawing = false;
    }
  }

  close(): void {
    this.isClosed = true;
    engine.disableElement(this.id);
  }

  has(imageId: string): boolean {
    return imageId.startsWith(this.imageId(""));
  }

  private imageId(index: number | ""): string {
    return `scan:${this.scan.id}/${this.plane.name}/${index}`;
  }

  private async draw(frame: Frame) {
    const { viewport, shown } = this;
    const { index, camera, window } = frame;
    if (index !== shown?.index || frame.thicknessMm !== shown.thicknessMm || frame.arrived !== shown.arrived) {
      await this.load(frame);
    }
    if (this.isClosed) return;
    const width = Math.round(camera.width * devicePixelRatio);
    const height = Math.round(camera.height * devicePixelRatio);
    if (viewport.canvas.width !== width || viewport.canvas.height !== height) {
      Object.assign(viewport.canvas, { width, height });
    }
    const { spacing } = this.scan.grid;
    const finestMm = Math.min(spacing[this.plane.across], spacing[this.plane.down]);
    viewport.setCamera({ scale: camera.pixelsPerMm * devicePixelRatio * finestMm });
    viewport.setCamera({ focalPoint: camera.center });
    viewport.setProperties({
      voiRange: { lower: window.level - window.width / 2, upper: window.level + window.width / 2 },
    });
    viewport.render();
    this.shown = frame;
    this.onDrawn();
    this.element.dataset.slice = frame.arrived ? String(index) : "";
  }

  private async load({ index, thicknessMm }: Frame) {
    const { viewport, plane, shown } = this;
    const { grid, voxels } = this.scan;
    const { normal, across, down, sign } = plane;
    const imageId = this.imageId(index);
    // Without WebGL, Cornerstone places an image by the outer corner of its first pixel.
    const corner = pointOf((axis) => grid.mm(axis, axis === down && sign < 0 ? grid.size[axis] - 0.5 : -0.5));
    const unit = (axis: number, length: number): Point => pointOf((each) => (each === axis ? length : 0));
    forget(imageId);
    const image = imageLoader.createAndCacheLocalImage(imageId, {
      scalarData: voxels.picture(plane, index, thicknessMm),
      dimensions: [grid.size[across], grid.size[down]],
      spacing: [grid.spacing[across], grid.spacing[down]],
      origin: moved(corner, normal, grid.mm(normal, index)),
      direction: [...unit(across, 1), ...unit(down, sign), ...unit(normal, 1)],
      frameOfReferenceUID: this.scan.id,
    });
    if (!shown) {
      const imageIds = Array.from({ length: grid.size[normal] }, (_, each) => this.imageId(each));
      await viewport.setStack(imageIds, index);
    } else if (index === shown.index) viewport.renderImageObject(image);
    else await viewport.setImageIdIndex(index);
    forget(imageId);
  }
}

/** Cutting an image again is cheaper than keeping a second copy of the scan. */
function forget(imageId: string) {
  if (cache.getImageLoadObject(imageId)) cache.removeImageLoadObject(imageId, { force: true });
}
