// The forms beside the images. `reading` is the study page's state, with its `edit` and `choose`.

import { growthChart } from "./charts.js";
import { ask, badge, button, check, field, h, select, words } from "./dom.js";

const TYPES = [["solid", "Solid"], ["part_solid", "Part-solid"], ["non_solid", "Non-solid"]];
const FORMS = [["nodule", "Lung nodule"], ["airway", "Airway nodule"], ["cyst", "Cyst"]];
const LOBES = ["RUL", "RML", "RLL", "LUL", "LLL"].map((lobe) => [lobe, lobe]);
const YES_NO = [["", "Unknown"], ["true", "Yes"], ["false", "No"]];
// Of each group, a nodule has one flag at most.
const CONTENTS = { calc_complete: "Calcium, complete", calc_central: "Calcium, central", calc_popcorn: "Calcium, popcorn", calc_concentric: "Calcium, concentric", fat: "Fat", calc_eccentric: "Calcium, eccentric" };
const NODE_PLACES = { perifissural: "On a fissure", costal_pleural: "On the costal pleura", mediastinal_pleural: "On the mediastinum", diaphragmatic_pleural: "On the diaphragm" };
const AIRWAY_LEVELS = { segmental_or_proximal: "Segmental or central", subsegmental: "Subsegmental" };
const CYST_SIGNS = { thick_wall: "Thick wall", multilocular: "Multilocular", became_multilocular: "Turned multilocular", cystic_part_growing: "Air space growing", wall_growing: "Wall thickening", more_loculation_or_opacity: "More locules or opacity" };
const SIGNS = { suspicious_features: "Signs of cancer (4X)", slow_growth: "Slow growth", cavitary: "Cavitary", proven_benign: "Proven benign" };
const EXAM_FLAGS = { significant_other: "Significant finding (S)", suspected_infection: "Likely infection (0)", awaiting_prior: "Awaiting a prior (0)", lungs_not_evaluable: "Lung not assessable (0)" };
const OTHER_FINDINGS = ["linear_atelectasis", "plate_like_atelectasis", "plate_like_ground_glass", "bronchiectasis", "fibrotic_change", "mediastinal_tumour", "thyroid_nodule", "adrenal_nodule", "hepatic_nodule", "renal_nodule"];

const toggled = (list, item, on) => [...list.filter((other) => other !== item), ...(on ? [item] : [])];
const number = (name, value, onchange, step = 0.1) =>
  h("input", { name, type: "number", step, min: 0, value, onchange: (event) => onchange(event.target.value === "" ? null : Number(event.target.value)) });
const pairs = (entries) => h("dl", entries.map(([name, value]) => [h("dt", name), h("dd", value)]));

/** A fold that stays as the reader left it when the panel is drawn again. */
function fold(reading, title, ...children) {
  const ontoggle = (event) => reading.open[event.target.open ? "add" : "delete"](title);
  return h("details", { open: reading.open.has(title), ontoggle }, h("summary", title), children);
}

/** The flags are read when the edit is sent, so that quick clicks build on each other. */
const changeFlags = (reading, number, change, more = {}) =>
  reading.edit((result) => ({ action: "correct", nodule: number, flags: change(result.nodules.find((n) => n.number === number).flags), ...more }));

/** A line of the impression. A category that a measurement lowered is taken back from here. */
export function warningLine(reading, text) {
  const caution = reading.state.result.cautions.find((other) => other.text === text);
  const takeBack = () => changeFlags(reading, caution.nodule, (flags) => toggled(flags, "content_overruled", true));
  return h("p.warning", text, " ", reading.mayEdit && caution?.code === "measured_benign" && button("Take back", takeBack));
}

function corrections(reading, nodule) {
  const correct = (fields) => reading.edit({ action: "correct", nodule: nodule.number, ...fields });
  const setFlags = (change, more) => changeFlags(reading, nodule.number, change, more);
  const oneOf = (label, group, none, implied = []) => {
    const choose = (flag) => setFlags((flags) => [...flags.filter((other) => !(other in group) && !implied.includes(other)), ...(flag ? [flag, ...implied] : [])]);
    return field(label, select([...(none ? [["", none]] : []), ...Object.entries(group)], nodule.flags.find((flag) => flag in group), choose, { name: label }));
  };
  const size = (label, name) => field(label, number(name, nodule[name], (value) => correct({ [name]: value })));
  const setForm = (form) => setFlags(() => ({ nodule: [], airway: ["segmental_or_proximal"], cyst: ["thick_wall"] })[form], { form });

  async function setType(type) {
    if (type !== "part_solid" || (nodule.core_mm && nodule.core_mm < nodule.mean_mm)) return correct({ type });
    const core = field("Mean diameter of the solid core, mm", h("input", { name: "core", type: "number", step: 0.1, min: 0.5, max: nodule.mean_mm, required: true }));
    const data = await ask("Part-solid nodule", "Save", core);
    return data ? correct({ type, solid_mm: Number(data.get("core")) }) : reading.draw();
  }

  const earlier = reading.state.result.comparison?.nodules;
  const matches = earlier?.map((old) => [old.number, `No. ${old.number}: ${old.history.at(-1).mean_mm.toFixed(1)} mm, ${old.lobe}`]);
  const matched = earlier?.find((old) => old.track_uid === nodule.track_uid)?.number ?? (nodule.change === "new" ? "" : "unlisted");
  const unlisted = matched === "unlisted" ? [["unlisted", nodule.history.length ? "There, not reported" : "Not in its view"]] : [];
  const match = (value) => reading.edit({ action: "match", nodule: nodule.number, earlier: value ? Number(value) : null });
  const overruling = { ...(nodule.measured_flags.length && { content_overruled: "Not all fat or calcium" }), ...(nodule.history.length && { no_growth: "No growth" }) };
  const signs = { ...(nodule.form === "cyst" && CYST_SIGNS), ...SIGNS, ...overruling };
  return h(
    "fieldset",
    { disabled: !reading.mayEdit },
    h(
      "div.fields",
      size("Long, mm", "long_mm"),
      size("Short, mm", "short_mm"),
      field("Lobe", select(LOBES, nodule.lobe, (lobe) => correct({ lobe }), { name: "lobe" })),
      field("Finding", select(FORMS, nodule.form, setForm, { name: "form" })),
      nodule.form === "airway" && oneOf("Level", AIRWAY_LEVELS),
      nodule.form === "nodule" && [
        field("Type", select(TYPES, nodule.type, setType, { name: "type" })),
        nodule.type === "part_solid" && size("Core, mm", "solid_mm"),
        oneOf("Calcium or fat", CONTENTS, "None"),
        oneOf("Lymph node", NODE_PLACES, "No", ["benign_shape"]),
      ],
      earlier && field("In the prior", select([...unlisted, ["", "Absent: new"], ...matches], matched, match, { name: "match" })),
    ),
    h("div.checks", Object.entries(signs).map(([flag, label]) => check(label, nodule.flags.includes(flag), (on) => setFlags((flags) => toggled(flags, flag, on)), { name: flag }))),
  );
}

const noduleOf = (reading, text) => reading.state.result.nodules.find((nodule) => nodule.number === text.number);
const isAccepted = (nodule) => nodule.corrected.includes("accepted");

export function noduleLine(reading, text) {
  const label = [badge(text.category), h("span.grow", `${text.number}. ${text.title}`), isAccepted(noduleOf(reading, text)) && "✓"];
  return button(label, () => reading.choose(text.number), { "aria-pressed": reading.chosen === text.number });
}

export function noduleCard(reading, text) {
  const nodule = noduleOf(reading, text);
  const decide = (action) => () => reading.edit({ action, nodule: nodule.number });
  const decisions = [button("Accept", decide("accept"), { title: "y", "aria-pressed": isAccepted(nodule) }), button("Reject", decide("reject"), { title: "x" })];
  return h(
    "article.card.nodule",
    h("div.row", h("h2.grow", `Nodule ${text.number}`), reading.mayEdit && decisions),
    h("p", text.size),
    text.change && h("p", h("b", text.change)),
    h("p.faint", text.rule),
    text.notes.map((note) => h("p.warning", note)),
    nodule.history.length > 0 && growthChart([...nodule.history, { ...nodule, date: reading.state.result.exam.date }]),
    corrections(reading, nodule),
    fold(reading, "What the models see", pairs(text.attributes)),
  );
}

export function otherNodules(reading) {
  const { near_misses, rejected } = reading.state.result;
  const line = (label, point, action, edit) =>
    h("p.row", h("span.grow", label), button("Show", () => reading.show(point)), reading.mayEdit && button(action, () => reading.edit(edit)));
  const faint = near_misses.map(({ center_mm, score }) => line(`Score ${score.toFixed(2)} at z ${center_mm[2].toFixed(0)} mm`, center_mm, "Add", { action: "add", center_mm }));
  const setAside = rejected.map((nodule) => line(`${nodule.number}. ${nodule.mean_mm.toFixed(1)} mm, ${nodule.lobe}`, nodule.center_mm, "Restore", { action: "accept", nodule: nodule.number }));
  return [faint.length > 0 && h("div.card", fold(reading, "Just under the threshold (c)", faint)), rejected.length > 0 && h("div.card", fold(reading, "Rejected", setAside))];
}

export function examForms(reading) {
  const { result, report } = reading.state;
  const toggles = (name, labels) =>
    h("div.checks", labels.map(([value, label]) => check(label, result[name].includes(value), (on) => reading.edit((now) => ({ action: "describe", [name]: toggled(now[name], value, on) })), { name: value })));
  const fact = (name, value) => reading.edit({ action: "history", [name]: value });
  const choice = (label, name, options, parse = (value) => value) => field(label, select(options, result.patient[name], (value) => fact(name, value ? parse(value) : null), { name }));
  const comment = h("textarea", { name: "comment", rows: 3, onchange: (event) => reading.edit({ action: "describe", comment: event.target.value }) }, result.comment);
  const findings = [toggles("flags", Object.entries(EXAM_FLAGS)), toggles("other_findings", OTHER_FINDINGS.map((name) => [name, words(name)])), field("Comment for the report", comment)];
  const history = h(
    "div.fields",
    field("Age", number("age", result.patient.age, (age) => fact("age", age), 1)),
    choice("Sex", "sex", [["", "Unknown"], ["F", "Female"], ["M", "Male"]]),
    choice("Smoking", "smoking", [["", "Unknown"], ["current", "Current"], ["former", "Former"], ["never", "Never"]]),
    field("Pack-years", number("pack_years", result.patient.pack_years, (years) => fact("pack_years", years))),
    choice("Family history", "family_history", YES_NO, JSON.parse),
    choice("Emphysema", "emphysema", YES_NO, JSON.parse),
  );
  const drivers = Object.entries(result.risk.drivers).sort((a, b) => Math.abs(Math.log(b[1])) - Math.abs(Math.log(a[1])));
  const moved = drivers.map(([name, factor]) => [words(name), `${factor > 1 ? "raises" : "lowers"} it: × ${factor.toPrecision(2)}`]);
  return [
    h("div.card", fold(reading, "Other findings", h("fieldset", { disabled: !reading.mayEdit }, findings))),
    h("div.card", fold(reading, "History", h("fieldset", { disabled: !reading.mayEnterHistory }, history))),
    h("div.card", fold(reading, "What moved the ANN's risk", moved.length ? pairs(moved) : h("p.faint", "No single fact moves it by more than a tenth."))),
    h("div.card", fold(reading, "Technique and comparison", [report.technique, report.comparison, ...report.notes].map((line) => h("p", line)))),
  ];
}
