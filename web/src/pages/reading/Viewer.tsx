import { useEffect } from "preact/hooks";
import { addCalcium, addNodule, calciumOf, paint, removeCalcium, tellUnsaved } from "./edits";
import type { Prior, Reading } from "./reading";
import { Toolbar, ToolOptions } from "./Toolbar";
import { carried, PLANES, type Plane, type Point, pointOf } from "./viewer/geometry";
import type { Findings } from "./viewer/Marks";
import { Pane } from "./viewer/Pane";
import type { ViewerState } from "./viewer/state";

interface Props {
  reading: Reading;
  viewer: ViewerState;
}

const SLACK_MM = 0.5;

function click({ reading, viewer }: Props, plane: Plane, point: Point): Promise<unknown> | undefined {
  const { result } = reading.study;
  if (viewer.tool.value === "calcium") {
    const holds = ([low, high]: [Point, Point]) =>
      ([0, 1, 2] as const).every((axis) => point[axis] >= low[axis] - SLACK_MM && point[axis] <= high[axis] + SLACK_MM);
    const lesion = calciumOf(result)?.lesions.find(({ box_mm }) => holds(box_mm));
    return lesion ? removeCalcium(reading, lesion.number) : addCalcium(reading, point);
  }
  viewer.point(point, plane);
  if (viewer.tool.value === "add") {
    viewer.use("point");
    return addNodule(reading, point);
  }
  const hit = result.nodules.find(({ number }) => viewer.scan.outlines.value.get(number)?.whole.contains(point));
  if (hit) reading.choose(hit);
}

function PriorPane({ reading, viewer, prior }: Props & { prior: Prior }) {
  const { landmarks, current } = reading;
  const { scan, result } = prior;
  const plane = viewer.plane.value;
  const here = viewer.cursor.value;
  const there = carried(here, landmarks, 0);
  const center = viewer.centers.value[plane.name];
  scan.focus = () => there;
  return (
    <Pane
      key={`${scan.id} ${plane.name}`}
      {...{ viewer, scan, plane }}
      place="prior"
      title={`Prior, ${result.exam.date}`}
      cursor={there}
      center={pointOf((axis) => center[axis] + there[axis] - here[axis])}
      findings={{ nodules: result.nodules, chosen: result.nodules.find((n) => n.track_uid === current?.track_uid) }}
      onClick={(point) => viewer.point(carried(point, landmarks, 1))}
    />
  );
}

function Panes(props: Props) {
  const { reading, viewer } = props;
  const { result } = reading.study;
  const tool = viewer.tool.value;
  const main = viewer.plane.value;
  const prior = viewer.comparing.value ? reading.prior.value : undefined;
  const sides = Object.values(PLANES).filter((plane) => plane !== main);
  const findings: Findings = {
    nodules: result.nodules,
    chosen: reading.current,
    candidates: reading.candidate && result.near_misses,
    lesions: tool === "calcium" || reading.section.value === "chest" ? calciumOf(result)?.lesions : [],
  };
  return (
    <div class="panes" data-comparing={Boolean(prior)} data-single={viewer.single.value}>
      {Object.values(PLANES).map((plane) => (
        <Pane
          key={plane.name}
          {...{ viewer, plane, findings }}
          scan={viewer.scan}
          place={plane === main ? "main" : plane === sides[0] ? "upper" : "lower"}
          title={prior && plane === main ? `This exam, ${result.exam.date}` : undefined}
          cursor={viewer.cursor.value}
          center={viewer.centers.value[plane.name]}
          onClick={(point) => click(props, plane, point)?.catch(tellUnsaved)}
          onStroke={tool === "brush" ? (points) => paint(reading, viewer, plane, points).catch(tellUnsaved) : undefined}
        />
      ))}
      {prior && <PriorPane {...props} prior={prior} />}
      <ToolOptions {...props} />
    </div>
  );
}

export function Viewer({ reading }: { reading: Reading }) {
  const viewer = reading.viewer.value;
  const { mayEdit } = reading.study;
  useEffect(() => {
    if (!mayEdit) viewer?.use("point");
  }, [mayEdit, viewer]);
  useEffect(() => () => viewer?.erase(), [viewer]);

  const fault = reading.fault.value ?? viewer?.scan.fault.value;
  const priorFault = reading.priorFault.value ?? reading.prior.value?.scan.fault.value;
  return (
    <section class="viewer" aria-label="Images">
      {viewer && <Toolbar reading={reading} viewer={viewer} />}
      {fault && (
        <p class="error" role="alert">
          The images cannot be shown. {fault}
        </p>
      )}
      {priorFault && <p class="warning">The prior's images cannot be shown. {priorFault}</p>}
      {viewer && !viewer.scan.scene.whole && (
        <p class="faint">Only the region of the lungs is stored for this study.</p>
      )}
      {viewer && <Panes reading={reading} viewer={viewer} />}
    </section>
  );
}
