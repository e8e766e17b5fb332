import { distance, type Point } from "./geometry";

export type Segment = [Point, Point];

/** The lines that calipers' points make, the longer first. */
export function segmentsOf([first, second, third, fourth]: Point[]): Segment[] {
  const segments: Segment[] = [];
  if (first && second) segments.push([first, second]);
  if (third && fourth) segments.push([third, fourth]);
  return segments.sort((one, other) => distance(...other) - distance(...one));
}

export function caliperText(points: Point[]): string {
  const lengths = segmentsOf(points).map((segment) => distance(...segment).toFixed(1));
  return `${lengths.join(" × ")} mm`;
}
