// One reader at one study: what is chosen, and the scans that are shown with it.

import { computed, effect, signal, untracked } from "@preact/signals";
import { retried } from "../../api/client";
import { toast } from "../../components/toasts";
import { messageOf } from "../../words";
import { type Drafted, fetchStudy, isDrafted, type Nodule, type Result, Study } from "./study";
import { distance, type Landmarks, middle, moved, type Point } from "./viewer/geometry";
import { openScan, type Scan } from "./viewer/scan";
import { ViewerState } from "./viewer/state";

export type Section = "nodules" | "chest" | "exam" | "history";
type Choice = { noduleKey: number } | { candidateAt: Point };

export interface Prior {
  scan: Scan;
  result: Result;
}

const POLL_MS = 3000;

/** The point at which a nodule is shown: its centre, on the slice of its axes. */
const placeOf = (nodule: Nodule): Point => moved(nodule.center_mm, 2, middle(...nodule.long_axis_mm)[2]);

export class Reading {
  readonly study: Study;
  readonly section = signal<Section>("nodules");
  readonly viewer = signal<ViewerState | undefined>(undefined);
  /** Why there is no viewer. */
  readonly fault = signal<string | undefined>(undefined);
  readonly prior = signal<Prior | undefined>(undefined);
  readonly priorFault = signal<string | undefined>(undefined);
  private readonly choice = signal<Choice | undefined>(undefined);
  private readonly closing = new AbortController();

  constructor(state: Drafted) {
    this.study = new Study(state);
    if (this.nodules[0]) this.choose(this.nodules[0]);
    this.openViewer();
    const priorId = computed(() => this.study.state.value.prior_id);
    this.untilClosed(
      effect(() => {
        const id = priorId.value;
        untracked(() => this.openPrior(id));
      }),
    );
    this.poll();
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** In the report's order. */
  get nodules(): Nodule[] {
    const { nodules } = this.study.result;
    return this.study.state.value.report.nodules.flatMap((text) => nodules.filter((n) => n.number === text.number));
  }

  /** It may be a rejected one. */
  get chosen(): Nodule | undefined {
    const choice = this.choice.value;
    const { nodules, rejected } = this.study.result;
    const nodule = choice && "noduleKey" in choice ? this.study.identities.noduleOf(choice.noduleKey) : undefined;
    return [...nodules, ...rejected].find((each) => each === nodule);
  }

  /** The chosen nodule, unless it is rejected. */
  get current(): Nodule | undefined {
    return this.study.result.nodules.find((nodule) => nodule === this.chosen);
  }

  get candidate() {
    const choice = this.choice.value;
    if (!choice || !("candidateAt" in choice)) return undefined;
    return this.study.result.near_misses.find(({ center_mm }) => distance(center_mm, choice.candidateAt) === 0);
  }

  /** Matched nodules are the surest landmarks, so the prior opens right on them. */
  get landmarks(): Landmarks {
    const { comparison, nodules } = this.study.result;
    const matched = nodules.flatMap(({ center_mm, history }): Landmarks => {
      const then = history.find(({ study_uid }) => study_uid === comparison?.study_uid);
      return then ? [[center_mm, then.center_mm]] : [];
    });
    return [...(comparison?.landmarks ?? []), ...matched];
  }

  /** Why the report cannot be signed for want of images, if so. A prior that is no longer stored holds up nothing. */
  get missingImages(): string | undefined {
    const scan = this.viewer.value?.scan;
    const fault = this.fault.value ?? scan?.fault.value;
    if (fault) return fault;
    const prior = this.prior.value?.scan;
    const wantsPrior = this.study.state.value.prior_id && !this.priorFault.value && !prior?.fault.value;
    const shares = [scan?.voxels.share ?? 0, ...(wantsPrior ? [prior?.voxels.share ?? 0] : [])];
    const share = shares.reduce((sum, each) => sum + each) / shares.length;
    return share < 1 || !this.viewer.value?.hasDrawn.value ? `Loading images, ${Math.floor(100 * share)} %` : undefined;
  }

  choose(nodule: Nodule): void {
    this.setChoice({ noduleKey: this.study.identities.keyOf(nodule) });
  }

  show(nodule: Nodule): void {
    this.choose(nodule);
    this.viewer.value?.zoomTo(placeOf(nodule));
  }

  showCandidate(center: Point): void {
    this.setChoice({ candidateAt: center });
    this.viewer.value?.zoomTo(center);
  }

  stepNodule(by: 1 | -1): void {
    const { nodules, current } = this;
    const from = current ? nodules.indexOf(current) : Math.min(-by, 0);
    const next = nodules.at((from + by) % nodules.length);
    if (next) this.show(next);
    else toast("No nodule is listed.");
  }

  stepCandidate(): void {
    const { near_misses } = this.study.result;
    const from = this.candidate ? near_misses.indexOf(this.candidate) : -1;
    const next = near_misses[(from + 1) % near_misses.length];
    if (next) this.showCandidate(next.center_mm);
    else toast("No candidate lies just under the threshold.");
  }

  close(): void {
    this.closing.abort();
  }

  private setChoice(choice: Choice) {
    this.choice.value = choice;
    this.section.value = "nodules";
  }

  private untilClosed(stop: () => void) {
    this.closing.signal.addEventListener("abort", stop);
  }

  private async poll() {
    while (!this.isClosed) {
      await new Promise((resume) => setTimeout(resume, POLL_MS));
      // The bar at the top tells of a service that does not answer.
      if (!this.isClosed && !document.hidden) await this.study.refresh().catch(() => {});
    }
  }

  private async openViewer() {
    let scan: Scan;
    try {
      scan = await openScan(this.study.state.value.id);
    } catch (error) {
      this.fault.value = messageOf(error);
      return;
    }
    if (this.isClosed) return;
    const viewer = new ViewerState(scan);
    if (this.current) viewer.point(placeOf(this.current));
    scan.focus = () => viewer.cursor.peek();
    scan.load();
    this.viewer.value = viewer;

    const shapes = computed(() =>
      JSON.stringify(this.study.result.nodules.map((n) => [n.number, n.center_mm, n.type, n.strokes.length])),
    );
    this.untilClosed(shapes.subscribe(() => scan.followOutlines(this.study.state.value.revision)));
  }

  private async openPrior(id: string | null) {
    this.prior.value = undefined;
    this.priorFault.value = undefined;
    if (!id) return;
    const isWanted = () => !this.isClosed && this.study.state.value.prior_id === id;
    try {
      const [state, scan] = await Promise.all([retried(() => fetchStudy(id), this.closing.signal), openScan(id)]);
      if (!isWanted() || !isDrafted(state)) return;
      this.prior.value = { scan, result: state.result };
      scan.load();
    } catch (error) {
      if (isWanted()) this.priorFault.value = messageOf(error);
    }
  }
}
