import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { toastError } from "../../../components/toasts";
import { capitalised } from "../../../words";
import { cornerstone } from "./cornerstone";
import { Crosshair, ScaleBar } from "./Guides";
import { Camera, moved, type Plane, type Point } from "./geometry";
import { Labels } from "./Labels";
import { type Findings, Marks } from "./Marks";
import { Pointer, type Target } from "./pointer";
import type { Scan } from "./scan";
import { MIP_MM, type ViewerState } from "./state";
import type { Viewport } from "./viewport";
import { imageNumberAt } from "./voxels";

interface Props extends Omit<Target, "camera"> {
  viewer: ViewerState;
  /** The scan and the plane stay the same for a pane's life. */
  scan: Scan;
  plane: Plane;
  place: "main" | "prior" | "upper" | "lower";
  title?: string;
  cursor: Point;
  center: Point;
  findings: Findings;
}

function useSize(element: { current: HTMLElement | null }) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const box = element.current as HTMLElement;
    const observer = new ResizeObserver(() => setSize({ width: box.clientWidth, height: box.clientHeight }));
    observer.observe(box);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

function positionText(scan: Scan, plane: Plane, cursor: Point, isLarge: boolean): string {
  const { grid, scene } = scan;
  const index = grid.index(plane.normal, cursor[plane.normal]);
  const mm = `${"xyz"[plane.normal]} ${grid.mm(plane.normal, index).toFixed(1)} mm`;
  if (plane.name !== "axial") return `${capitalised(plane.name)} · ${mm}`;
  const { series_number, image_numbers } = scene.numbering;
  const number = imageNumberAt(scene.numbering, moved(cursor, 2, grid.mm(2, index)));
  if (number === null) return `Axial · ${mm}`;
  if (!isLarge) return `Image ${number}`;
  const series = series_number === null ? "" : `Series ${series_number} · `;
  return `${series}Image ${number} (${image_numbers.length} in all) · ${mm}`;
}

/** These two follow the pointer, and stand apart so that moving it draws nothing else again. */
interface FollowerProps {
  pointer: Pointer;
  camera: Camera;
  viewer: ViewerState;
}

function Density({ pointer, camera, viewer, scan }: FollowerProps & { scan: Scan }) {
  const hover = pointer.hover.value;
  const hu = hover && !viewer.mip.value ? scan.voxels.at(camera.toPatient(...hover)) : undefined;
  return hu === undefined ? null : <span>{hu} HU</span>;
}

function Brush({ pointer, camera, viewer }: FollowerProps) {
  const hover = pointer.hover.value;
  const { radiusMm, erase } = viewer.brush.value;
  return (
    <g class={erase ? "brush erasing" : "brush"}>
      {pointer.strokes.value.map((points) => (
        <polyline
          key={`${points[0]}`}
          points={[...points, ...points.slice(-1)].map((point) => camera.toScreen(point)).join(" ")}
          stroke-width={2 * radiusMm * camera.pixelsPerMm}
        />
      ))}
      {hover && pointer.target?.onStroke && <circle cx={hover[0]} cy={hover[1]} r={radiusMm * camera.pixelsPerMm} />}
    </g>
  );
}

export function Pane({ viewer, scan, plane, place, title, cursor, center, findings, onClick, onStroke }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const viewport = useRef<Viewport | null>(null);
  const pointer = useMemo(() => new Pointer(viewer), [viewer]);
  const { width, height } = useSize(element);
  const library = cornerstone.value;
  const isVisible = width > 0 && height > 0;

  // The prior is drawn at this exam's scale.
  const fit = Math.min(width / viewer.scan.grid.extent(plane.across), height / viewer.scan.grid.extent(plane.down));
  const index = scan.grid.index(plane.normal, cursor[plane.normal]);
  const onSlice = moved(center, plane.normal, scan.grid.mm(plane.normal, index));
  const camera = new Camera(plane, onSlice, fit * viewer.zoom.value, width, height);
  const thicknessMm = viewer.mip.value ? MIP_MM : 0;
  const window = viewer.window.value;
  const isMissing = plane.name === "axial" && !scan.voxels.has(cursor[2]);
  const isOneSlice = plane.name === "axial" && !thicknessMm;
  const arrived = isOneSlice ? Number(!isMissing) : scan.voxels.loaded.value.size;
  pointer.target = { camera, onClick, onStroke };

  useLayoutEffect(() => {
    if (!library || !element.current || !isVisible) return;
    const opened = new library.Viewport(element.current, scan, plane, () => {
      viewer.hasDrawn.value = true;
    });
    const disableMeasuring = library.enableMeasuring(opened, element.current, viewer);
    viewport.current = opened;
    return () => {
      viewport.current = null;
      disableMeasuring();
      opened.close();
    };
  }, [library, isVisible, scan, plane, viewer]);

  useLayoutEffect(() => {
    viewport.current?.show({ index, camera, window, thicknessMm, arrived }).catch(toastError);
  });

  const isLarge = place === "main" || place === "prior";
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the keys are the page's commands
    <figure
      class={`pane ${place}`}
      data-tool={viewer.tool.value}
      aria-busy={!viewer.hasDrawn.value || isMissing}
      onPointerDown={pointer.down}
      onPointerMove={pointer.move}
      onPointerUp={pointer.up}
      onPointerCancel={pointer.up}
      onPointerLeave={pointer.leave}
      onClick={pointer.click}
      onWheel={pointer.wheel}
      onContextMenu={(event) => event.preventDefault()}
    >
      <div ref={element} class="viewport" />
      {isVisible && (
        <svg class="overlay" aria-hidden="true">
          {viewer.marks.value && (
            <Marks
              {...{ scan, camera, findings, thicknessMm }}
              attention={viewer.attention.value}
              axes={viewer.tool.value === "point"}
            />
          )}
          {viewer.marks.value && <Crosshair camera={camera} cursor={cursor} ticks={isLarge} />}
          <ScaleBar camera={camera} />
          <text x={18} y={height / 2}>
            {plane.leftLetter}
          </text>
          <text x={width / 2 + 6} y={18}>
            {plane.topLetter}
          </text>
          <Labels {...{ viewer, scan, camera }} />
          <Brush {...{ pointer, camera, viewer }} />
        </svg>
      )}
      {title && <b class="corner left">{title}</b>}
      <div class="corner right">
        {isLarge && (
          <span>
            W {window.width} L {window.level}
            {thicknessMm > 0 && ` · MIP ${thicknessMm} mm`}
          </span>
        )}
        <Density {...{ pointer, camera, viewer, scan }} />
      </div>
      {isMissing && <p class="missing">This image has not arrived</p>}
      <figcaption>{positionText(scan, plane, cursor, isLarge)}</figcaption>
    </figure>
  );
}
