// One study as the service has it, and the one line in which all changes to it are sent.

import { batch, signal } from "@preact/signals";
import { ApiError, api, call, type Schemas } from "../../api/client";
import { toast } from "../../components/toasts";
import { hasRole } from "../../shell/session";
import { Identities } from "./identities";

export type State = Schemas["StudyState"];
export type Result = Schemas["Result"];
export type Nodule = Schemas["Nodule"];
export type Edit = Schemas["EditRequest"]["edit"];
export type Drafted = State & { result: Result; report: Schemas["Report"] };

const CONFLICT = 409;

export const isDrafted = (state: State): state is Drafted => state.result !== null;

export const fetchStudy = (study_id: string): Promise<State> =>
  call(api.GET("/v1/studies/{study_id}", { params: { path: { study_id } } }));

function consequence(before: State, after: State): string {
  const subject = after.guideline === "lung-rads" ? "Category" : "Next step";
  if (before.guideline !== after.guideline) return `${subject}: ${after.badge}.`;
  return before.badge === after.badge
    ? `${subject} stays ${after.badge}.`
    : `${subject} ${before.badge} → ${after.badge}.`;
}

export class Study {
  readonly state;
  readonly identities = new Identities<Nodule>();
  /** How many changes are on their way. */
  readonly pending = signal(0);
  /** The last change, and what it did to the category. */
  readonly lastChange = signal("");
  /** This reader's changes since anyone else's, oldest first. */
  private own: string[] = [];
  private line: Promise<unknown> = Promise.resolve();

  constructor(state: Drafted) {
    this.state = signal(state);
    this.take(state);
  }

  get result(): Result {
    return this.state.value.result;
  }

  get params() {
    return { path: { study_id: this.state.value.id } };
  }

  get isOpen(): boolean {
    const { status, superseded_by, images_removed } = this.state.value;
    return status === "draft" && !superseded_by && !images_removed;
  }

  get mayEdit(): boolean {
    return this.isOpen && hasRole("reader");
  }

  get mayEnterHistory(): boolean {
    return this.isOpen && hasRole("reader", "coordinator");
  }

  get isLastChangeOwn(): boolean {
    return this.own.length > 0;
  }

  /** Resolves when all that was sent has been answered. */
  async settled(): Promise<void> {
    while (this.pending.value) await this.line;
  }

  /** Shows a colleague's edit, or a redraft, without a reload. */
  async refresh(): Promise<void> {
    const state = await fetchStudy(this.state.value.id);
    if (!this.pending.value) this.takeOthers(state);
  }

  /** Requests go one after another, each on the revision that the one before gave. */
  send(request: (revision: number) => Promise<State>, taken?: (before: State, after: State) => void): Promise<void> {
    this.pending.value++;
    const done = this.line.then(async () => {
      const before = this.state.value;
      try {
        const after = await request(before.revision);
        batch(() => {
          this.take(after);
          taken?.(before, after);
        });
      } catch (error) {
        if (error instanceof ApiError && (error.status === CONFLICT || error.body.question))
          this.takeOthers(await fetchStudy(before.id));
        throw error;
      } finally {
        this.pending.value--;
      }
    });
    this.line = done.catch(() => {});
    return done;
  }

  /** The edit is made when its turn comes, from the result as it is then, so quick changes build on each other. */
  edit(what: string, make: (result: Result) => Edit): Promise<void> {
    const request = (revision: number) =>
      call(
        api.POST("/v1/studies/{study_id}/edits", { params: this.params, body: { revision, edit: make(this.result) } }),
      );
    return this.send(request, (before, after) => {
      // A comment is taken at any revision, so its answer may bring a colleague's changes too.
      if (after.undo.length > before.undo.length + 1) this.noteOthers();
      this.own.push(what);
      this.lastChange.value = `${what}. ${consequence(before, after)}`;
    }).catch((error) => {
      // Its field may be gone by now, and a toast soon is.
      this.lastChange.value = `Not saved: ${what}.`;
      throw error;
    });
  }

  /** With a revision, only if the study still stands there. */
  undo(seen?: number): Promise<void> {
    const request = (revision: number) => {
      if (seen === undefined && !this.isLastChangeOwn) throw new Error("no change of yours is left to undo");
      return call(
        api.POST("/v1/studies/{study_id}/undo", { params: this.params, body: { revision: seen ?? revision } }),
      );
    };
    return this.send(request, (before, after) => {
      this.lastChange.value = `Undone: ${this.own.pop() ?? "the last change"}. ${consequence(before, after)}`;
    });
  }

  /** For signing, amending and the like, across which nothing is undone. */
  conclude(what: string, request: (revision: number) => Promise<State>): Promise<void> {
    return this.send(request, (before, after) => {
      this.own = [];
      this.lastChange.value = after.stage ? `${what}.` : `${what}. ${consequence(before, after)}`;
    });
  }

  private takeOthers(state: State) {
    const before = this.state.value;
    if (state.revision < before.revision || JSON.stringify(state) === JSON.stringify(before)) return;
    this.take(state);
    if (state.revision === before.revision) return;
    const cause = before.stage ? "Drafted again" : "Changed elsewhere";
    this.lastChange.value = `${cause}. ${consequence(before, state)}`;
    if (before.stage) this.own = [];
    else this.noteOthers();
  }

  private noteOthers() {
    this.own = [];
    toast("This study was changed elsewhere; you now see the latest.");
  }

  private take(state: State) {
    if (!isDrafted(state)) return;
    this.identities.take([...state.result.nodules, ...state.result.rejected]);
    this.state.value = state;
  }
}
