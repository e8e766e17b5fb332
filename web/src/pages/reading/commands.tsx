// Every command and its key. The keyboard, the toolbar and the list of keys all read this table.

import type { Signal } from "@preact/signals";
import { Fragment } from "preact";
import { ask, hasOpenDialog } from "../../components/dialogs";
import { hasExpired } from "../../shell/session";
import { capitalised } from "../../words";
import { applyCalipers, calciumOf, decideOnShown, measuredNodule, tellUnsaved, undo } from "./edits";
import type { Reading } from "./reading";
import { sign } from "./signing";
import { PLANES } from "./viewer/geometry";
import { MIP_MM, type Tool, type ViewerState, WINDOWS } from "./viewer/state";

export interface Command {
  /** As `KeyboardEvent.key` has it, in lower case, after "Ctrl+" if that is held. */
  key: string;
  help: string;
  run: () => unknown;
  /** Its button in the toolbar, in one of its groups. */
  button?: { label: string; group: "tools" | "display" | "layout" };
  isOn?: boolean;
  isOff?: boolean;
  /** Holding the key repeats it. */
  repeats?: boolean;
}

const ZOOM_STEP = 1.3;
const PAGE_SLICES = 10;
const KEY_NAMES: Record<string, string> = {
  arrowup: "↑",
  arrowdown: "↓",
  pageup: "Page Up",
  pagedown: "Page Down",
  escape: "Esc",
  enter: "Enter",
  delete: "Delete",
};

export const keyName = (key: string): string => KEY_NAMES[key] ?? key;

function studyCommands(reading: Reading): Command[] {
  const isOff = !reading.study.mayEdit;
  return [
    { key: "n", help: "Next nodule", run: () => reading.stepNodule(1) },
    { key: "b", help: "Previous nodule", run: () => reading.stepNodule(-1) },
    { key: "c", help: "Next candidate under the threshold", run: () => reading.stepCandidate() },
    { key: "y", help: "Accept the nodule, or add the candidate", isOff, run: () => decideOnShown(reading, "accept") },
    { key: "x", help: "Reject the nodule or the candidate", isOff, run: () => decideOnShown(reading, "reject") },
    { key: "Ctrl+z", help: "Undo", isOff, run: () => undo(reading) },
    { key: "s", help: "Sign; once more to confirm and open the next study", isOff, run: () => sign(reading) },
  ];
}

function toolCommands(reading: Reading, viewer: ViewerState): Command[] {
  const isOff = !reading.study.mayEdit;
  const tool = (key: string, name: Tool, label: string, help: string): Command => ({
    key,
    help,
    button: { label, group: "tools" },
    isOn: viewer.tool.value === name,
    run: () => viewer.use(viewer.tool.value === name ? "point" : name),
  });
  const cannotScore = calciumOf(reading.study.result)?.smoothing_mm == null;
  return [
    tool("escape", "point", "Point", "Click to set the crosshair; drag to move, or with the right button to window"),
    tool("l", "length", "Length", "Measure a length"),
    tool("d", "axes", "2 axes", "Measure a long and a short axis"),
    tool("r", "region", "Region", "Measure the HU in a circle"),
    { ...tool("e", "brush", "Brush", "Correct an outline or a core with the brush"), isOff },
    { ...tool("a", "add", "Add", "Add a nodule with the next click"), isOff },
    { ...tool("k", "calcium", "Calcium", "Add or remove coronary calcium by clicks"), isOff: isOff || cannotScore },
    {
      key: "enter",
      help: "Make the calipers the nodule's size",
      isOff: isOff || !measuredNodule(reading, viewer),
      run: () => applyCalipers(reading, viewer, "whole"),
    },
    { key: "delete", help: "Clear all measurements", run: () => viewer.erase() },
  ];
}

function viewCommands(reading: Reading, viewer: ViewerState): Command[] {
  const set =
    <Value,>(target: Signal<Value>, value: Value) =>
    () => {
      target.value = value;
    };
  const toggle = (key: string, target: Signal<boolean>, label: string, help: string): Command => ({
    key,
    help,
    button: { label, group: "display" },
    isOn: target.value,
    run: set(target, !target.value),
  });
  const scroll = (key: string, slices: number, help: string): Command => ({
    key,
    help,
    repeats: true,
    run: () => viewer.scroll(slices),
  });
  const otherWindow = viewer.window.value === WINDOWS.Lung ? WINDOWS["Soft tissue"] : WINDOWS.Lung;
  const planes = Object.values(PLANES).map((plane, index): Command => {
    const name = capitalised(plane.name);
    const button = { label: name.slice(0, plane.name === "axial" ? 2 : 3), group: "layout" } as const;
    const isOn = viewer.plane.value === plane;
    return { key: `${index + 1}`, help: `${name} view`, button, isOn, run: set(viewer.plane, plane) };
  });
  const windows = Object.entries(WINDOWS).map(([name, window], index) => {
    return { key: `${index + 4}`, help: `${name} window`, run: set(viewer.window, window) };
  });
  return [
    scroll("arrowup", 1, "Next slice (or the wheel)"),
    scroll("arrowdown", -1, "Previous slice"),
    scroll("pageup", PAGE_SLICES, "Ten slices on"),
    scroll("pagedown", -PAGE_SLICES, "Ten slices back"),
    ...planes,
    ...windows,
    { key: "w", help: "Lung or soft-tissue window", run: set(viewer.window, otherWindow) },
    {
      ...toggle("m", viewer.mip, "MIP", `MIP slab of ${MIP_MM} mm`),
      run: () => viewer.project(!viewer.mip.value),
    },
    toggle("o", viewer.marks, "Marks", "Outlines, axes and crosshair"),
    toggle("h", viewer.attention, "Attention", "Where SCCNN's attention fell (axial)"),
    { ...toggle("p", viewer.comparing, "Prior", "The prior beside this scan"), isOff: !reading.prior.value },
    { ...toggle("f", viewer.single, "", "One plane alone"), button: { label: "Single", group: "layout" } },
    { key: "+", help: "Zoom in (or Ctrl and the wheel)", repeats: true, run: () => viewer.zoomBy(ZOOM_STEP) },
    { key: "-", help: "Zoom out", repeats: true, run: () => viewer.zoomBy(1 / ZOOM_STEP) },
    { key: "0", help: "Fit the whole scan", button: { label: "Fit", group: "layout" }, run: () => viewer.fit() },
  ];
}

function showKeys(reading: Reading) {
  const body = (
    <dl class="keys">
      {commandsOf(reading).map(({ key, help }) => (
        <Fragment key={key}>
          <dt>
            <kbd>{keyName(key)}</kbd>
          </dt>
          <dd>{help}</dd>
        </Fragment>
      ))}
    </dl>
  );
  return ask({ title: "Keys", body, wide: true });
}

export function commandsOf(reading: Reading): Command[] {
  const viewer = reading.viewer.value;
  return [
    ...studyCommands(reading),
    ...(viewer ? [...toolCommands(reading, viewer), ...viewCommands(reading, viewer)] : []),
    { key: "?", help: "This list", button: { label: "Keys", group: "layout" }, run: () => showKeys(reading) },
  ];
}

/** Whether the key is the focused control's own. A closed list has none of the letters, so they stay commands. */
function belongsToControl({ target, key }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.matches("input:not([type=checkbox]), textarea")) return true;
  if (CSS.supports("selector(:open)") && target.closest("select:open")) return true;
  return key === "Enter" && target.matches("a, select, summary, button:not(.toolbar *)");
}

export function runKey(reading: Reading, event: KeyboardEvent): void {
  if (hasOpenDialog() || hasExpired.value || event.altKey || belongsToControl(event)) return;
  const isControlled = event.ctrlKey || event.metaKey;
  if (isControlled && event.shiftKey) return;
  const key = `${isControlled ? "Ctrl+" : ""}${event.key.toLowerCase().replace("=", "+")}`;
  const command = commandsOf(reading).find((each) => each.key === key && !each.isOff);
  if (!command) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat || command.repeats) Promise.resolve(command.run()).catch(tellUnsaved);
}
