// One scan's voxels and outlines in the browser. Points are LPS mm, as [x, y, z].

import { api } from "./api.js";

const SLAB = 8;
const FETCHERS = 3;
const AIR = -1024;

const layout = ({ shape, spacing_mm, origin_mm }) => ({
  size: shape.toReversed(),
  strides: [1, shape[2], shape[2] * shape[1]],
  spacing: spacing_mm,
  origin: origin_mm,
});

export class Outline {
  constructor({ grid, shares, attention_field_mm }) {
    Object.assign(this, layout(grid), { attentionField: attention_field_mm });
    this.shares = Uint8Array.from(atob(shares), (letter) => letter.charCodeAt(0));
  }

  /** Trilinear, from 0 to 255; zero beyond the grid. */
  at(point) {
    const index = point.map((mm, axis) => (mm - this.origin[axis]) / this.spacing[axis]);
    let total = 0;
    for (let corner = 0; corner < 8; corner++) {
      let [weight, offset] = [1, 0];
      for (let axis = 0; axis < 3; axis++) {
        const voxel = Math.floor(index[axis]) + ((corner >> axis) & 1);
        weight *= voxel < 0 || voxel >= this.size[axis] ? 0 : 1 - Math.abs(index[axis] - voxel);
        offset += voxel * this.strides[axis];
      }
      if (weight) total += weight * this.shares[offset];
    }
    return total;
  }

  /** The contour in one plane by marching squares, as pairs of [u, v] in mm. */
  contour({ normal, u, v }, level) {
    const depth = (level - this.origin[normal]) / this.spacing[normal];
    if (depth < -1 || depth > this.size[normal]) return [];
    const place = (i, j) => [this.origin[u] + (i / 2) * this.spacing[u], this.origin[v] + (j / 2) * this.spacing[v]];
    const value = (i, j) => this.at(Object.assign([], { [normal]: level, [u]: place(i, j)[0], [v]: place(i, j)[1] })) - 127.5;
    const segments = [];
    for (let j = -2; j < 2 * this.size[v]; j++) {
      for (let i = -2; i < 2 * this.size[u]; i++) {
        const corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
        const values = corners.map((corner) => value(...corner));
        const crossings = corners.flatMap(([a, b], side) => {
          const next = (side + 1) % 4;
          const share = values[side] / (values[side] - values[next]);
          return values[side] > 0 !== values[next] > 0 ? [place(a + share * (corners[next][0] - a), b + share * (corners[next][1] - b))] : [];
        });
        while (crossings.length) segments.push(crossings.splice(0, 2));
      }
    }
    return segments;
  }
}

export class Scan {
  static async open(id) {
    const scan = Object.assign(new Scan(), { id, nodules: [] });
    Object.assign(scan, layout(await scan.loadOutlines()));
    scan.voxels = new Int16Array(scan.size[0] * scan.size[1] * scan.size[2]).fill(AIR);
    scan.loaded = new Set();
    return scan;
  }

  async loadOutlines() {
    const { grid, outlines } = await api("GET", `/studies/${this.id}/scene`);
    this.outlines = new Map(Object.entries(outlines).map(([number, outline]) => [Number(number), new Outline(outline)]));
    return grid;
  }

  /** Fetches every slab, always the one nearest to where the reader is looking. */
  async loadVoxels(signal, focus, onslab) {
    const waiting = Array.from({ length: Math.ceil(this.size[2] / SLAB) }, (_, slab) => slab);
    const fetcher = async () => {
      while (waiting.length && !signal.aborted) {
        const here = Math.floor(this.index(2, focus()[2]) / SLAB);
        const slab = waiting.sort((a, b) => Math.abs(b - here) - Math.abs(a - here)).pop();
        const bytes = await api("GET", `/studies/${this.id}/voxels?start=${slab * SLAB}&count=${SLAB}`);
        this.voxels.set(new Int16Array(bytes), slab * SLAB * this.strides[2]);
        this.loaded.add(slab);
        onslab();
      }
    };
    await Promise.all(Array.from({ length: FETCHERS }, fetcher));
  }

  get share() {
    return this.loaded.size / Math.ceil(this.size[2] / SLAB);
  }

  get center() {
    return this.size.map((size, axis) => this.mm(axis, (size - 1) / 2));
  }

  hasSlice(z) {
    return this.loaded.has(Math.floor(this.index(2, z) / SLAB));
  }

  index(axis, mm) {
    return Math.min(Math.max(Math.round((mm - this.origin[axis]) / this.spacing[axis]), 0), this.size[axis] - 1);
  }

  mm(axis, index) {
    return this.origin[axis] + index * this.spacing[axis];
  }

  /** One plane, or the brightest of a slab about it, in a window of HU. */
  picture({ normal, u, v }, level, slabMm, [low, high]) {
    const [width, height] = [this.size[u], this.size[v]];
    const brightest = new Int16Array(width * height).fill(AIR);
    const { voxels, strides } = this;
    const [across, down] = [strides[u], strides[v]];
    for (let slice = this.index(normal, level - slabMm / 2); slice <= this.index(normal, level + slabMm / 2); slice++) {
      for (let row = 0, to = 0; row < height; row++) {
        for (let column = 0, from = slice * strides[normal] + row * down; column < width; column++, from += across, to++) {
          if (voxels[from] > brightest[to]) brightest[to] = voxels[from];
        }
      }
    }
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < pixels.length; i++) {
      pixels[i] = 0xff000000 | (Math.min(Math.max(Math.round((255 * (brightest[i] - low)) / (high - low)), 0), 255) * 0x010101);
    }
    return image;
  }
}

/** A point carried through landmark pairs: the nearest ones' shifts, weighted by closeness. */
export function carry(point, landmarks, from = 0) {
  const moved = [0, 0, 0];
  let total = 0;
  for (const pair of landmarks) {
    const weight = 1 / (pair[from].reduce((sum, mm, axis) => sum + (mm - point[axis]) ** 2, 0) + 4) ** 2;
    total += weight;
    moved.forEach((_, axis) => (moved[axis] += weight * (pair[1 - from][axis] - pair[from][axis])));
  }
  return point.map((mm, axis) => mm + moved[axis] / total);
}
