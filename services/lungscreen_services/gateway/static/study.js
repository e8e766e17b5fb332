// Reading one study: the viewer, the findings, and signing.

import { api, poll } from "./api.js";
import { ask, badge, button, field, fill, h, toast } from "./dom.js";
import { examForms, noduleCard, noduleLine, otherNodules, warningLine } from "./findings.js";
import { Scan } from "./scan.js";
import { Viewer } from "./viewer.js";

class Reading {
  constructor({ user, signal, id }) {
    Object.assign(this, { user, signal, id, path: `/studies/${id}`, chosen: null, namesakes: [], faintIndex: -1, pending: 0 });
    this.open = new Set(["What the models see", "Rejected"]);
    this.queue = Promise.resolve();
    [this.header, this.list, this.findings, this.footer] = [h("header"), h("div.nodules"), h("div.findings"), h("footer.row")];
    this.node = h("div.study");
  }

  get mayEdit() {
    return this.state.status === "draft" && !this.state.superseded_by && this.user.roles.includes("reader");
  }

  get isClinician() {
    return this.user.roles.some((role) => role !== "administrator");
  }

  get mayEnterHistory() {
    return this.state.status === "draft" && !this.state.superseded_by && this.isClinician;
  }

  async start() {
    const [state, scan] = await Promise.all([api("GET", this.path), Scan.open(this.id)]);
    const on = { add: (center_mm) => this.edit({ action: "add", center_mm }), choose: (number) => this.choose(number, false), help: () => this.help() };
    this.viewer = new Viewer(scan, this.signal, on);
    fill(this.node, this.viewer.node, h("aside.panel", this.header, this.list, this.findings, this.footer));
    this.take(state);
    if (state.report.nodules.length) this.choose(state.report.nodules[0].number, true, false);
    scan.loadVoxels(this.signal, () => this.viewer.cursor, () => this.viewer.redraw());
    addEventListener("keydown", (event) => this.key(event), { signal: this.signal });
    poll(this.signal, 3000, () => this.refresh());
  }

  /** Another reader's edit, or a redraft, shows up without a reload. */
  async refresh() {
    const state = await api("GET", this.path);
    if (this.pending || state.revision < this.state.revision) return;
    if (state.revision === this.state.revision && state.status === this.state.status) return;
    if (state.revision > this.state.revision) toast("This study was changed elsewhere; you now see the latest.");
    this.take(state);
  }

  take(state) {
    const [{ viewer }, before, { result }] = [this, this.state, state];
    this.state = state;
    viewer.scan.nodules = result.nodules;
    viewer.candidates = result.near_misses;
    // Matched nodules are the surest landmarks, so the prior opens right on them.
    const matched = result.nodules.filter((nodule) => nodule.history.length).map((nodule) => [nodule.center_mm, nodule.history.at(-1).center_mm]);
    viewer.landmarks = [...(result.comparison?.landmarks ?? []), ...matched];
    if (result.nodules.some((nodule) => !viewer.scan.outlines.has(nodule.number))) viewer.scan.loadOutlines().then(() => viewer.redraw());
    if (state.prior_id !== before?.prior_id) this.loadPrior(state.prior_id);
    if (this.isClinician && (result.not_compared.length || this.namesakes.length || !before)) this.loadNamesakes();
    this.draw();
  }

  async loadPrior(id) {
    const { viewer } = this;
    viewer.prior = null;
    if (!id) return;
    const [{ result }, prior] = await Promise.all([api("GET", `/studies/${id}`), Scan.open(id)]);
    viewer.prior = Object.assign(prior, { nodules: result.nodules, date: result.exam.date });
    viewer.update({ comparing: true });
    await prior.loadVoxels(this.signal, () => viewer.panes[1].view?.cursor ?? viewer.cursor, () => viewer.redraw());
  }

  async loadNamesakes() {
    this.namesakes = await api("GET", `${this.path}/namesakes`);
    if (this.namesakes.length) this.draw();
  }

  /** Changes go one after another, each on the revision that the one before gave. */
  send(action, body) {
    this.pending++;
    this.node.classList.add("busy");
    const run = async () => {
      try {
        this.take(await api("POST", `${this.path}/${action}`, body()));
      } catch (error) {
        this.take(error.status === 409 ? await api("GET", this.path) : this.state);
        throw error;
      } finally {
        this.node.classList.toggle("busy", --this.pending > 0);
      }
    };
    const done = this.queue.then(run);
    this.queue = done.catch(() => {});
    return done;
  }

  /** An edit, or a function that makes one from the latest result. */
  async edit(edit) {
    await this.send("edits", () => ({ revision: this.state.revision, edit: typeof edit === "function" ? edit(this.state.result) : edit }));
    if (edit.action === "add") this.choose(this.state.result.nodules.at(-1).number, true, false);
  }

  choose(number, jump = true, zoomIn = true) {
    document.activeElement.blur(); // a half-typed value goes to the nodule that it was typed for
    this.chosen = number;
    const { center_mm, long_axis_mm } = this.state.result.nodules.find((nodule) => nodule.number === number);
    if (jump) this.viewer.jumpTo(center_mm.with(2, long_axis_mm[0][2]), zoomIn);
    this.draw();
    this.list.querySelector("[aria-pressed=true]").scrollIntoView({ block: "nearest" });
    this.findings.scrollTop = 0;
  }

  step(by) {
    const numbers = this.state.report.nodules.map((nodule) => nodule.number);
    if (numbers.length) this.choose(numbers.at((numbers.indexOf(this.chosen) + by) % numbers.length));
  }

  show(point) {
    this.viewer.update({ faint: true });
    this.viewer.jumpTo(point);
  }

  nextCandidate() {
    const { near_misses } = this.state.result;
    if (!near_misses.length) return toast("No candidate lies just under the threshold.");
    this.faintIndex = (this.faintIndex + 1) % near_misses.length;
    this.open.add("Just under the threshold (c)");
    this.show(near_misses[this.faintIndex].center_mm);
    this.draw();
  }

  async sign() {
    await this.queue;
    // What is signed is the text shown here: any change in between makes the revision stale.
    const { revision } = this.state;
    const text = await api("GET", `${this.path}/report.txt`);
    const summary = [h("p", `As ${this.user.name}. Later changes need an amendment.`), h("pre", text.split(/\n(?:FINDINGS|TECHNIQUE)\n/)[0].split("\n").slice(1).join("\n"))];
    if (await ask("Sign this report?", "Sign report", summary)) await this.send("sign", () => ({ revision }));
  }

  async dismiss() {
    if (!(await ask("Dismiss this draft, and let the other version of the exam stand?", "Dismiss"))) return;
    location.hash = `#/study/${(await api("POST", `${this.path}/dismiss`)).superseded_by}`;
  }

  async amend() {
    const data = await ask("Amend the signed report", "Start amendment", field("Reason, which is printed on the report", h("textarea", { name: "reason", required: true, rows: 3 })));
    if (data) await this.send("amend", () => ({ revision: this.state.revision, reason: data.get("reason") }));
  }

  get commands() {
    const mayDecide = this.mayEdit && this.state.result.nodules.some((nodule) => nodule.number === this.chosen);
    const decide = (action) => () => this.edit({ action, nodule: this.chosen });
    return [
      { key: "n", help: "Next nodule", offered: true, run: () => this.step(1) },
      { key: "b", help: "Previous nodule", offered: true, run: () => this.step(-1) },
      { key: "c", help: "Next candidate just under the threshold", offered: true, run: () => this.nextCandidate() },
      { key: "y", help: "Accept the nodule", offered: mayDecide, run: decide("accept") },
      { key: "x", help: "Reject the nodule", offered: mayDecide, run: decide("reject") },
      { key: "s", help: "Sign", offered: this.mayEdit, run: () => this.sign() },
      ...this.viewer.commands,
    ];
  }

  key(event) {
    const typing = event.target.closest("input:not([type=checkbox]), select, textarea, dialog");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase().replace("=", "+") : event.key;
    const command = this.commands.find((candidate) => candidate.key === key && candidate.offered);
    if (!command) return;
    event.preventDefault();
    command.run();
  }

  help() {
    const label = (key) => ({ ArrowUp: "↑", ArrowDown: "↓" })[key] ?? key;
    ask("Keyboard", null, h("dl", this.commands.map(({ key, help }) => [h("dt", h("kbd", label(key))), h("dd", help)])));
  }

  namesakeCard({ id, patient, exam_date, differs_in, same_patient }) {
    const answer = (label, same) => button(label, () => this.send("namesakes", () => ({ other_id: id, same_patient: same })), { "aria-pressed": same_patient === same });
    const who = [patient.name?.replaceAll("^", " "), patient.birth_date && `born ${patient.birth_date}`, patient.sex, patient.issuer].filter(Boolean).join(", ");
    return h(
      "div.card",
      h("p.warning", h("a", { href: `#/study/${id}` }, `The exam of ${exam_date ?? "unknown date"}`), ` has this patient ID, but another ${differs_in.join(" and ")}: ${who}.`),
      h("div.row", answer("Same patient", true), answer("Another patient", false)),
    );
  }

  draw() {
    const { report, result, status, reason } = this.state;
    const focused = this.findings.contains(document.activeElement) && document.activeElement;
    const scrolled = this.findings.scrollTop;
    fill(
      this.header,
      h("h1", report.patient),
      h("p.faint", [report.patient_details, report.exam].filter(Boolean).join(" · ")),
      h("div.verdict", { "aria-live": "polite" }, badge(report.category), h("div", h("b", `${report.meaning} (${report.standard})`), h("p", report.rule))),
      h("p", h("b", "Next: "), `${report.management} ${report.due}`),
      h("p", h("b", "Risk: "), report.risks.join(" ")),
      report.warnings.map((warning) => warningLine(this, warning)),
    );
    const chosen = report.nodules.find((text) => text.number === this.chosen);
    const hint = h("p.card", report.nodules.length ? "Choose a nodule above, or press n." : report.summary);
    fill(this.list, report.nodules.map((text) => noduleLine(this, text)));
    fill(this.findings, this.namesakes.map((other) => this.namesakeCard(other)), chosen ? noduleCard(this, chosen) : hint, otherNodules(this), examForms(this));
    this.findings.scrollTop = scrolled;
    if (focused?.name) {
      const again = this.findings.querySelector(`[name="${CSS.escape(focused.name)}"]`);
      // What the reader has begun to type while an edit was on its way must not vanish.
      if (again && ["number", "textarea"].includes(focused.type) && focused.value !== focused.defaultValue && !focused.dataset.sent) {
        again.replaceWith(focused);
        focused.focus({ preventScroll: true });
      } else again?.focus({ preventScroll: true });
    }

    const link = (file, label) => h("a", { href: `/v1${this.path}/${file}`, target: "_blank" }, label);
    const standing = { draft: report.status, signed: report.status, failed: `Redraft failed: ${reason}` }[status] ?? "Redrafting…";
    fill(
      this.footer,
      h("span.grow", { role: "status" }, standing),
      this.state.superseded_by && h("a", { href: `#/study/${this.state.superseded_by}` }, "Replaced: open the later arrival"),
      !this.state.superseded_by && this.state.other_versions.map((id) => h("a", { href: `#/study/${id}` }, "Other version")),
      this.mayEdit && this.state.other_versions.length > 0 && button("Dismiss", () => this.dismiss()),
      link("report.pdf", "PDF"),
      link("export/all.zip", "Export"),
      status === "signed" && link("letter.html", "Letter"),
      this.mayEdit && button("Sign", () => this.sign(), { class: "primary", title: "s" }),
      status === "signed" && this.user.roles.includes("reader") && button("Amend", () => this.amend()),
    );
    this.viewer.chosen = result.nodules.find((nodule) => nodule.number === this.chosen)?.track_uid;
    this.viewer.update({ editable: this.mayEdit, adding: this.viewer.state.adding && this.mayEdit });
  }
}

export function studyPage(context) {
  const reading = new Reading(context);
  reading.findings.addEventListener("change", (event) => (event.target.dataset.sent = "yes"), true);
  reading.start();
  return reading.node;
}
