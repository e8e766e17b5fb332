import type { Schemas } from "../../../api/client";
import { Grid, type Plane, type Point } from "./geometry";

const EDGE = 127.5;
const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
] as const;

/** A nodule's or a core's probability mask, a byte a voxel. */
export class Outline {
  private readonly grid: Grid;
  private readonly values: Uint8Array;

  constructor({ grid, shares }: Schemas["Mask"]) {
    this.grid = new Grid(grid);
    this.values = Uint8Array.from(atob(shares), (letter) => letter.charCodeAt(0));
  }

  contains(point: Point): boolean {
    return this.grid.contains(point) && (this.values[this.grid.offset(point)] ?? 0) > EDGE;
  }

  /** The edge in a plane, by marching squares: an SVG path in millimetres along the plane's two axes. */
  contour({ normal, across, down }: Plane, levelMm: number): string {
    const { grid, values } = this;
    const { size, strides } = grid;
    const depth = grid.position(normal, levelMm);
    if (depth <= -1 || depth >= size[normal]) return "";
    const below = Math.floor(depth);

    function voxel(column: number, row: number, layer: number) {
      const isInside = column >= 0 && column < size[across] && row >= 0 && row < size[down];
      if (!isInside || layer < 0 || layer >= size[normal]) return 0;
      return values[column * strides[across] + row * strides[down] + layer * strides[normal]] ?? 0;
    }
    const excess = (column: number, row: number) =>
      (below + 1 - depth) * voxel(column, row, below) + (depth - below) * voxel(column, row, below + 1) - EDGE;

    const steps: string[] = [];
    for (let row = -1; row < size[down]; row++) {
      for (let column = -1; column < size[across]; column++) {
        let lastX = 0;
        let lastY = 1;
        let last = excess(column + lastX, row + lastY);
        for (const [x, y] of CORNERS) {
          const next = excess(column + x, row + y);
          if (last > 0 !== next > 0) {
            const along = last / (last - next);
            const u = grid.mm(across, column + lastX + along * (x - lastX));
            const v = grid.mm(down, row + lastY + along * (y - lastY));
            steps.push(`${steps.length % 2 ? "L" : "M"}${u.toFixed(2)} ${v.toFixed(2)}`);
          }
          lastX = x;
          lastY = y;
          last = next;
        }
      }
    }
    return steps.join("");
  }
}
