// Cornerstone's calipers and circle.

import { eventTarget } from "@cornerstonejs/core";
import {
  addTool,
  annotation,
  BidirectionalTool,
  CircleROITool,
  cancelActiveManipulations,
  Enums,
  init,
  LengthTool,
  ToolGroupManager,
  type Types,
} from "@cornerstonejs/tools";
import { effect, untracked } from "@preact/signals";
import type { Point } from "./geometry";
import type { Measurement, ViewerState } from "./state";
import { engine, type Viewport } from "./viewport";

const TOOLS = { length: LengthTool, axes: BidirectionalTool, region: CircleROITool };
const PRIMARY = { bindings: [{ mouseButton: Enums.MouseBindings.Primary }] };
const CHANGES = [Enums.Events.ANNOTATION_COMPLETED, Enums.Events.ANNOTATION_MODIFIED];
const COLOUR = "rgb(40, 230, 90)";
const STYLE = {
  color: COLOUR,
  colorSelected: COLOUR,
  colorHighlighted: COLOUR,
  lineWidth: "1.5",
  // Its labels need inline styles, which the content security policy forbids, so `Labels` draws them.
  textBoxVisibility: false,
};

init();
for (const tool of Object.values(TOOLS)) addTool(tool);
annotation.config.style.setDefaultToolStyles({
  global: { ...annotation.config.style.getDefaultToolStyles().global, ...STYLE },
});

function measurementOf({ annotationUID = "", metadata, data }: Types.Annotation, viewport: Viewport): Measurement {
  return {
    id: annotationUID,
    scan: viewport.scan,
    plane: viewport.plane,
    isRegion: metadata?.toolName === CircleROITool.toolName,
    // Cornerstone tells of a drag only now and then, so the points are read when they are needed.
    points: () => (data.handles?.points ?? []).map((point) => [...point] as Point),
    erase() {
      annotation.state.removeAnnotation(annotationUID);
      engine.render();
    },
  };
}

/** Lets the viewer's measuring tools work in one viewport, until the function that it returns is called. */
export function enableMeasuring(viewport: Viewport, element: HTMLDivElement, viewer: ViewerState): () => void {
  const group = ToolGroupManager.createToolGroup(viewport.id);
  if (!group) throw new Error("a viewport can have only one group of tools");
  for (const { toolName } of Object.values(TOOLS)) group.addTool(toolName);
  group.addViewport(viewport.id, engine.id);

  const stopFollowing = effect(() => {
    const chosen = viewer.tool.value;
    untracked(() => cancelActiveManipulations(element));
    for (const [name, { toolName }] of Object.entries(TOOLS)) {
      if (name === chosen) group.setToolActive(toolName, PRIMARY);
      else group.setToolEnabled(toolName);
    }
  });

  function take(event: Event) {
    const changed = (event as CustomEvent).detail.annotation as Types.Annotation;
    const isHere = viewport.has(changed.metadata?.referencedImageId ?? "");
    if (isHere && annotation.state.getAnnotation(changed.annotationUID ?? "")) {
      viewer.keep(measurementOf(changed, viewport));
    }
  }
  for (const name of CHANGES) eventTarget.addEventListener(name, take);

  return () => {
    stopFollowing();
    for (const name of CHANGES) eventTarget.removeEventListener(name, take);
    ToolGroupManager.destroyToolGroup(viewport.id);
  };
}
