// What is drawn over an image: outlines, axes, candidates and calcium.

import { useMemo } from "preact/hooks";
import type { Schemas } from "../../../api/client";
import { type Camera, moved, type Point } from "./geometry";
import type { Outlines, Scan } from "./scan";

type Nodule = Schemas["Nodule"];

export interface Findings {
  nodules: Nodule[];
  chosen?: Nodule;
  candidates?: Schemas["Candidate"][];
  lesions?: Schemas["CalciumLesion"][];
}

interface Props {
  scan: Scan;
  camera: Camera;
  findings: Findings;
  thicknessMm: number;
  attention: boolean;
  axes: boolean;
}

const ATTENTION_SIDE = 20;
const NEAR_MM = 4;
const CANDIDATE_BOX_MM = 14;

function attentionPicture(hexadecimal: string): string {
  const gates = (hexadecimal.match(/../g) ?? []).map((byte) => Number.parseInt(byte, 16));
  // The network singles a place out by gating it unlike the rest, whether up or down.
  const usual = gates.toSorted((one, other) => one - other)[gates.length / 2] ?? 0;
  const differences = gates.map((gate) => Math.abs(gate - usual));
  const highest = Math.max(...differences, 1);
  const image = new ImageData(ATTENTION_SIDE, ATTENTION_SIDE);
  image.data.set(differences.flatMap((difference) => [255, 60, 200, (170 * difference) / highest]));
  const canvas = Object.assign(document.createElement("canvas"), { width: ATTENTION_SIDE, height: ATTENTION_SIDE });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function isNear({ scan, camera }: Props, point: Point, mm: number): boolean {
  const { normal } = camera.plane;
  return Math.abs(point[normal] - camera.center[normal]) <= mm + scan.grid.spacing[normal] / 2;
}

function square(camera: Camera, center: Point, sideMm: number) {
  const [x, y] = camera.toScreen(center);
  const side = sideMm * camera.pixelsPerMm;
  return { x: x - side / 2, y: y - side / 2, width: side, height: side };
}

function NoduleMarks({ nodule, outlines, ...props }: Props & { nodule: Nodule; outlines: Outlines }) {
  const { camera, findings, thicknessMm } = props;
  const { plane, pixelsPerMm } = camera;
  const center = nodule.center_mm;
  const isChosen = nodule === findings.chosen;
  const level =
    thicknessMm && isNear(props, center, thicknessMm / 2) ? center[plane.normal] : camera.center[plane.normal];
  const whole = useMemo(() => outlines.whole.contour(plane, level), [outlines, plane, level]);
  const core = useMemo(() => outlines.core?.contour(plane, level), [outlines, plane, level]);
  const wantsAttention = isChosen && props.attention && plane.name === "axial" && nodule.attention;
  const attention = useMemo(() => wantsAttention && attentionPicture(wantsAttention), [wantsAttention]);
  const hasAxes = isChosen && props.axes && nodule.long_axis_mm.every((end) => isNear(props, end, 0.01));
  const [originX, originY] = camera.toScreen([0, 0, 0]);
  const [x, y] = camera.toScreen(moved(center, plane.across, center[plane.across] + nodule.long_mm / 2 + 2));
  const line = (ends: Point[]) => ends.map((end) => camera.toScreen(end)).join(" ");
  return (
    <g class={isChosen ? "nodule chosen" : "nodule"}>
      {attention && isNear(props, center, NEAR_MM) && (
        <image href={attention} {...square(camera, center, outlines.attentionFieldMm)} />
      )}
      <g transform={`matrix(${pixelsPerMm} 0 0 ${plane.sign * pixelsPerMm} ${originX} ${originY})`}>
        <path d={whole} />
        {core && <path class="core" d={core} />}
      </g>
      {hasAxes && <polyline class="long" points={line(nodule.long_axis_mm)} />}
      {hasAxes && <polyline class="short" points={line(nodule.short_axis_mm)} />}
      {whole && (
        <text x={x} y={y}>
          {nodule.number}
        </text>
      )}
    </g>
  );
}

export function Marks(props: Props) {
  const { scan, camera, findings } = props;
  const { normal, across, down } = camera.plane;
  const candidates = (findings.candidates ?? []).filter(({ center_mm }) => isNear(props, center_mm, NEAR_MM));
  const lesions = (findings.lesions ?? []).filter(({ box_mm: [low, high] }) =>
    isNear(props, moved(low, normal, (low[normal] + high[normal]) / 2), (high[normal] - low[normal]) / 2),
  );
  return (
    <>
      {findings.nodules.map((nodule) => {
        const outlines = scan.outlines.value.get(nodule.number);
        return outlines && <NoduleMarks key={nodule.number} {...props} nodule={nodule} outlines={outlines} />;
      })}
      {candidates.map(({ center_mm }) => (
        <rect key={`${center_mm}`} class="candidate" {...square(camera, center_mm, CANDIDATE_BOX_MM)} />
      ))}
      {lesions.map(({ number, box_mm: [low, high] }) => {
        const [x, top] = camera.toScreen(low);
        const [right, bottom] = camera.toScreen(high);
        const height = (high[down] - low[down]) * camera.pixelsPerMm;
        const width = (high[across] - low[across]) * camera.pixelsPerMm;
        return (
          <g key={number} class="calcium">
            <rect x={x - 4} y={Math.min(top, bottom) - 4} width={width + 8} height={height + 8} />
            <text x={right + 7} y={top}>
              Ca {number}
            </text>
          </g>
        );
      })}
    </>
  );
}
