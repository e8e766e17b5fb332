// The reader's changes, each with the words that the page says it in.

import { ApiError } from "../../api/client";
import { ask } from "../../components/dialogs";
import { toast } from "../../components/toasts";
import { messageOf } from "../../words";
import type { Reading } from "./reading";
import type { Edit, Nodule, Result } from "./study";
import { segmentsOf } from "./viewer/calipers";
import { distance, middle, type Plane, type Point } from "./viewer/geometry";
import type { ViewerState } from "./viewer/state";

export type Correction = Omit<Extract<Edit, { action: "correct" }>, "action" | "nodule">;
export type Flag = Nodule["flags"][number];

interface Question {
  confirmable: boolean;
  nodule: number | null;
}

const CALIPER_REACH_MM = 3;

export const toggled = <Item>(items: readonly Item[], item: Item, on: boolean): Item[] => [
  ...items.filter((other) => other !== item),
  ...(on ? [item] : []),
];

/** Resolves to whether the edit was made: the service may ask a question first, to which the reader may say no. */
export async function change(reading: Reading, what: string, make: (result: Result) => Edit): Promise<boolean> {
  const { study } = reading;
  try {
    await study.edit(what, make);
    return true;
  } catch (error) {
    const question = error instanceof ApiError && (error.body.question as Question | null);
    if (!question || reading.isClosed) throw error;
    const body = messageOf(error);
    if (question.confirmable) {
      const onConfirm = () => study.edit(what, (result) => ({ ...make(result), confirmed: true }) as Edit);
      return ask({ title: "Are you sure?", body, confirm: "Yes, go on", onConfirm });
    }
    const meant = [...study.result.nodules, ...study.result.rejected].find(({ number }) => number === question.nodule);
    if (!meant) throw error;
    const key = study.identities.keyOf(meant);
    if (await ask({ title: `Do you mean nodule ${meant.number}?`, body, confirm: "Show it" })) {
      reading.show(study.identities.noduleOf(key) ?? meant);
    }
    return false;
  }
}

/** `make` gets the nodule as it is when the edit's turn comes, whatever its number is by then. */
export function changeNodule(reading: Reading, key: number, what: string, make: (nodule: Nodule) => Edit) {
  const { identities } = reading.study;
  const number = identities.noduleOf(key)?.number;
  return change(reading, `Nodule ${number}: ${what}`, () => {
    const nodule = identities.noduleOf(key);
    if (!nodule) throw new Error("that nodule is no longer listed");
    return make(nodule);
  });
}

export const correct = (reading: Reading, key: number, what: string, make: (nodule: Nodule) => Correction) =>
  changeNodule(reading, key, what, (nodule) => ({ action: "correct", nodule: nodule.number, ...make(nodule) }));

export const setFlag = (reading: Reading, key: number, what: string, flag: Flag, on: boolean) =>
  correct(reading, key, what, ({ flags }) => ({ flags: toggled(flags, flag, on) }));

export function decide(reading: Reading, nodule: Nodule, action: "accept" | "reject") {
  const key = reading.study.identities.keyOf(nodule);
  return changeNodule(reading, key, `${action}ed`, ({ number }) => ({ action, nodule: number }));
}

export async function addNodule(reading: Reading, center_mm: Point): Promise<void> {
  const { study } = reading;
  const keys = () => study.result.nodules.map((nodule) => study.identities.keyOf(nodule));
  let before: number[] = [];
  const isAdded = await change(reading, "Nodule added", () => {
    before = keys();
    return { action: "add", center_mm };
  });
  const added = study.identities.noduleOf(keys().find((key) => !before.includes(key)) ?? 0);
  if (isAdded && added) reading.choose(added);
}

export const rejectCandidate = (reading: Reading, center_mm: Point) =>
  change(reading, "Candidate dismissed", () => ({ action: "reject_candidate", center_mm }));

/** So that a key which is pressed twice decides once. */
const decisionsOnTheirWay = new Set<string>();

/** For a key: what it would decide on must be on the screen, so the first press only shows what is not. */
export function decideOnShown(reading: Reading, action: "accept" | "reject"): Promise<unknown> | undefined {
  const { candidate, current } = reading;
  const viewer = reading.viewer.value;
  const center = (candidate ?? current)?.center_mm;
  if (!center || !viewer) return;
  if (!viewer.isShowing(center, current ? current.long_mm / 2 : 2) || reading.section.value !== "nodules") {
    if (current) reading.show(current);
    else reading.showCandidate(center);
    toast(`This is what is chosen. Press the key again to ${action} it.`);
    return;
  }
  const decision = `${action} ${center}`;
  if (decisionsOnTheirWay.has(decision)) return;
  decisionsOnTheirWay.add(decision);
  const ofCandidate = action === "accept" ? addNodule : rejectCandidate;
  const sent = current ? decide(reading, current, action) : ofCandidate(reading, center);
  return sent.finally(() => decisionsOnTheirWay.delete(decision));
}

/** The nodule that the calipers lie on. */
export function measuredNodule(reading: Reading, { calipers, scan }: ViewerState): Nodule | undefined {
  const [long] = segmentsOf(calipers?.points() ?? []);
  if (!long || calipers?.scan !== scan) return undefined;
  const apart = (nodule: Nodule) => distance(nodule.center_mm, middle(...long));
  return reading.study.result.nodules
    .filter((nodule) => apart(nodule) <= nodule.long_mm / 2 + CALIPER_REACH_MM)
    .sort((one, other) => apart(one) - apart(other))[0];
}

export async function applyCalipers(reading: Reading, viewer: ViewerState, part: "whole" | "core"): Promise<void> {
  const { calipers } = viewer;
  const nodule = measuredNodule(reading, viewer);
  const [long_axis_mm, short_axis_mm] = segmentsOf(calipers?.points() ?? []);
  if (!calipers || !nodule || !long_axis_mm) return;
  reading.choose(nodule);
  // So that a second press of the key finds nothing to apply. If the edit fails, the calipers are still there.
  viewer.use("point");
  const what = `${part === "core" ? "core" : "size"} set by calipers`;
  await changeNodule(reading, reading.study.identities.keyOf(nodule), what, ({ number }) => {
    return { action: "measure", nodule: number, long_axis_mm, short_axis_mm, part };
  });
  viewer.erase([calipers]);
}

export async function paint(reading: Reading, viewer: ViewerState, plane: Plane, points_mm: Point[]): Promise<void> {
  const { current, study } = reading;
  if (!current) throw new Error("choose the nodule to paint first");
  const { part, erase, radiusMm } = viewer.brush.value;
  const thickness_mm = viewer.scan.grid.spacing[plane.normal];
  const strokes = [{ part, erase, radius_mm: radiusMm, points_mm, plane: plane.name, thickness_mm }];
  const what = `${part === "core" ? "core" : "outline"} ${erase ? "erased" : "painted"}`;
  const key = study.identities.keyOf(current);
  await changeNodule(reading, key, what, ({ number }) => ({ action: "brush", nodule: number, strokes }));
}

export const calciumOf = (result: Result) => result.chest_findings.find(({ kind }) => kind === "coronary_calcium");

export const removeCalcium = (reading: Reading, lesion: number) =>
  change(reading, `Calcium lesion ${lesion} removed`, () => ({ action: "remove_calcium", lesion }));

export const addCalcium = (reading: Reading, center_mm: Point) =>
  change(reading, "Calcium lesion added", () => ({ action: "add_calcium", center_mm }));

/** A change from before this visit, or a colleague's, is undone only after a question. */
export async function undo({ study }: Reading): Promise<void> {
  await study.settled();
  const { undo: steps, revision } = study.state.value;
  const last = steps.at(-1);
  if (!last) return toast("There is nothing to undo.");
  if (study.isLastChangeOwn) return study.undo();
  const when = new Date(last.at).toLocaleString();
  const body = `It was made by ${last.actor}, ${when} (${last.kind.replaceAll("_", " ")}).`;
  await ask({ title: "Undo the last change?", body, confirm: "Undo", onConfirm: () => study.undo(revision) });
}

export function tellUnsaved(error: unknown): void {
  toast(`Not saved. ${messageOf(error)}`, { isError: true });
}
