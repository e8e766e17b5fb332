// Recall lists, outcomes and the programme's charts.

import { api, poll } from "./api.js";
import { barChart } from "./charts.js";
import { badge, button, chooseFiles, fill, h, select, table, toast } from "./dom.js";

const LISTS = {
  urgent: "Urgent: not yet acknowledged",
  work_up: "In work-up",
  overdue: "Overdue",
  due: "Due within 60 days",
  awaiting_report: "Scanned again, report not yet signed",
  later: "Due later",
  closed: "No longer recalled",
};
const OUTCOMES = [["", "None yet"], ["benign", "Benign"], ["lung_cancer", "Lung cancer"], ["other_cancer", "Other cancer"], ["left_programme", "Left the programme"], ["died", "Died"]];
const CATEGORIES = ["0", "1", "2", "3", "4A", "4B", "4X"];

function charts({ categories, months }) {
  const recent = months.slice(-6);
  const card = (title, bars, unit) => h("div.card", h("h2", title), barChart(title, bars, unit));
  const share = (key) => recent.map((month) => [month.month, Math.round((100 * month[key]) / month.signed)]);
  return [
    card("Signed reports by category", CATEGORIES.map((category) => [category, categories[category] ?? 0])),
    card("Upload to signature, median", recent.map((month) => [month.month, month.median_hours_to_sign.toFixed(1)]), " h"),
    card("Drafts that the reader edited", share("edited"), " %"),
    card("Drafts whose category changed", share("category_changed"), " %"),
  ];
}

export function programmePage({ user, signal }) {
  const mayAct = user.roles.some((role) => role !== "administrator");
  const [lists, figures] = [h("div.stack"), h("div.charts")];
  let shown = "";
  let limit = 50;

  function row(list, recall) {
    const path = `/studies/${recall.id}`;
    const setOutcome = (outcome) => api("PUT", `${path}/outcome`, { outcome: outcome || null }).finally(refresh);
    return h(
      "tr",
      h("td", badge(recall.signed_category)),
      h("td", h("a", { href: `#/study/${recall.id}` }, recall.patient_name || recall.patient_id || "Not identified"), " ", recall.patient_name && h("span.faint", recall.patient_id)),
      h("td", recall.exam_date),
      h("td", recall.due_date),
      h("td", select(OUTCOMES, recall.outcome, setOutcome, { "aria-label": "Outcome", disabled: !mayAct })),
      h("td", h("a", { href: `/v1${path}/letter.html`, target: "_blank" }, "Letter")),
      h("td.faint", list === "urgent" ? button("Acknowledge", () => api("POST", `${path}/acknowledge`).then(refresh), { disabled: !mayAct, class: "primary" }) : recall.acknowledged_by && `Acknowledged by ${recall.acknowledged_by}`),
    );
  }

  function section([name, title], { total, recalls }) {
    const more = total > recalls.length && h("p", button(`Show more of ${total}`, () => refresh((limit *= 4))));
    const rows = table(["Lung-RADS", "Patient", "Exam", "Due", "Outcome", "", ""], recalls.map((recall) => row(name, recall)));
    return total > 0 && h("section.card", { "aria-label": title }, h(["urgent", "overdue"].includes(name) ? "h2.warning" : "h2", `${title} (${total})`), rows, more);
  }

  async function refresh() {
    const answer = await api("GET", `/recalls?limit=${limit}`);
    if (shown === (shown = JSON.stringify(answer))) return;
    const sections = Object.entries(LISTS).map((list) => section(list, answer[list[0]])).filter(Boolean);
    fill(lists, sections.length ? sections : h("p.card.faint", "Patients appear here once their report is signed."));
    fill(figures, sections.length > 0 && charts(await api("GET", "/statistics")));
  }

  const importFacts = async ([file]) => toast(`Stored the facts of ${(await api("POST", "/patients/table", file)).patients} patients.`);
  poll(signal, 5000, refresh);
  return h(
    "div.sheet",
    h("div.row", h("h1.grow", "Programme"), mayAct && [h("a", { href: "/v1/registry.csv" }, "Registry CSV"), button("Import clinical facts", () => chooseFiles({ accept: ".csv,.xlsx,.txt,.tsv" }, importFacts))]),
    lists,
    figures,
  );
}
