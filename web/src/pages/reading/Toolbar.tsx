import { Button } from "../../components/Button";
import { OptionList } from "../../components/Form";
import { type Command, commandsOf, keyName } from "./commands";
import { applyCalipers, measuredNodule } from "./edits";
import type { Reading } from "./reading";
import { caliperText } from "./viewer/calipers";
import { type ViewerState, WINDOWS } from "./viewer/state";

interface Props {
  reading: Reading;
  viewer: ViewerState;
}

function WindowChoice({ viewer }: { viewer: ViewerState }) {
  const presets = Object.entries(WINDOWS);
  const current = presets.find(([, window]) => window === viewer.window.value)?.[0];
  const names = [...presets.map(([name]) => name), ...(current ? [] : ["Own window"])];
  return (
    <select
      aria-label="Window"
      value={current ?? "Own window"}
      onChange={({ currentTarget }) => {
        viewer.window.value = presets[currentTarget.selectedIndex]?.[1] ?? viewer.window.value;
        currentTarget.blur();
      }}
    >
      <OptionList options={names.map((name) => [name, name])} />
    </select>
  );
}

export function Toolbar({ reading, viewer }: Props) {
  const commands = commandsOf(reading).filter((command) => !command.isOff);
  const buttons = (group: NonNullable<Command["button"]>["group"]) =>
    commands
      .filter(({ button }) => button?.group === group)
      .map(({ key, help, button, isOn, run }) => (
        <Button key={key} title={`${help} (${keyName(key)})`} aria-pressed={isOn} onClick={run}>
          {button?.label}
        </Button>
      ));
  return (
    <div class="toolbar">
      <div>{buttons("tools")}</div>
      <div>
        <WindowChoice viewer={viewer} />
        {buttons("display")}
      </div>
      <div>{buttons("layout")}</div>
    </div>
  );
}

function BrushOptions({ reading, viewer }: Props) {
  const brush = viewer.brush.value;
  const set = (fields: Partial<typeof brush>) => {
    viewer.brush.value = { ...brush, ...fields };
  };
  const option = (label: string, isOn: boolean, fields: Partial<typeof brush>) => (
    <Button aria-pressed={isOn} onClick={() => set(fields)}>
      {label}
    </Button>
  );
  if (!reading.current) return "Choose the nodule to paint.";
  return (
    <>
      Nodule {reading.current.number}:{option("Outline", brush.part === "whole", { part: "whole" })}
      {option("Core", brush.part === "core", { part: "core" })}·{option("Paint", !brush.erase, { erase: false })}
      {option("Erase", brush.erase, { erase: true })}
      <input
        type="range"
        aria-label="Brush diameter"
        min={1}
        max={20}
        value={2 * brush.radiusMm}
        onInput={({ currentTarget }) => set({ radiusMm: currentTarget.valueAsNumber / 2 })}
      />
      {2 * brush.radiusMm} mm
    </>
  );
}

function CaliperOptions({ reading, viewer }: Props) {
  const { calipers } = viewer;
  if (!calipers)
    return viewer.tool.value === "axes"
      ? "Drag the long axis, then the ends of the short one."
      : "Drag from end to end.";
  const nodule = reading.study.mayEdit ? measuredNodule(reading, viewer) : undefined;
  return (
    <>
      <b>{caliperText(calipers.points())}</b>
      {nodule && (
        <>
          <Button class="primary" onClick={() => applyCalipers(reading, viewer, "whole")}>
            Set the size of nodule {nodule.number} (Enter)
          </Button>
          {nodule.form === "nodule" && (
            <Button onClick={() => applyCalipers(reading, viewer, "core")}>Set its core</Button>
          )}
        </>
      )}
    </>
  );
}

/** What the tool in hand offers. It lies over the images, so that they do not move when it comes. */
export function ToolOptions(props: Props) {
  const options = {
    point: null,
    length: <CaliperOptions {...props} />,
    axes: <CaliperOptions {...props} />,
    region: "Drag from the centre of the circle.",
    brush: <BrushOptions {...props} />,
    add: "Click the middle of the nodule.",
    calcium: "Click calcium to add it, or a marked lesion to remove it.",
  }[props.viewer.tool.value];
  return options && <div class="tool-options">{options}</div>;
}
