// The live state of the service: queues, deliveries and batches.

import { api, poll } from "./api.js";
import { barChart } from "./charts.js";
import { ask, button, fill, h, table, words } from "./dom.js";

const age = (seconds) => (seconds < 120 ? `${Math.round(seconds)} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`);
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const cells = (...values) => h("tr", values.map((value) => h("td", value)));
const card = (title, ...children) => h("section.card", { "aria-label": title }, h("h2", title), children);
const studyLink = (id) => h("a", { href: `#/study/${id}` }, id.slice(0, 8));

function figures({ problems, stages, destinations, arrivals_by_hour: hours, quarantined, free_gib }) {
  const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
  const queue = ([name, { studies, oldest_seconds, mean_seconds }]) =>
    cells(words(name), studies, studies > 0 && age(oldest_seconds), mean_seconds !== null && `${mean_seconds.toFixed(2)} s`);
  const outbox = ([name, { waiting, stuck, oldest_seconds }]) => cells(name, waiting, stuck ? h("b.warning", stuck) : 0, waiting > 0 && age(oldest_seconds));
  return [
    card("Health", problems.length ? problems.map((problem) => h("p.warning", words(problem))) : h("p", "Every service is taking work."), h("p.faint", `${free_gib} GiB free`),
      Object.entries(quarantined).map(([id, count]) => h("p.warning", `${count} images of `, studyLink(id), " came again with other content, and were set aside."))),
    card("Studies received, by hours ago", barChart("Studies received", hours.map((counts, index) => [hours.length - 1 - index, total(counts)]))),
    card("Queues", table(["Stage", "Studies", "Oldest", "Mean time"], Object.entries(stages).map(queue))),
    card("Destinations", Object.keys(destinations).length ? table(["Name", "Waiting", "Stuck", "Oldest"], Object.entries(destinations).map(outbox)) : h("p.faint", "None is configured.")),
  ];
}

export function operationsPage({ user, signal }) {
  const [top, stuck, batches] = [h("div.charts.wide"), h("div"), h("div")];
  const shown = new Map();
  // Left alone when nothing changed, so that a click in progress survives.
  const update = (node, state, draw) => shown.get(node) !== JSON.stringify(state) && shown.set(node, JSON.stringify(state)) && fill(node, draw(state));
  const act = (label, path, question) => button(label, async () => (!question || (await ask(question, "Yes"))) && api("POST", path).finally(refresh));

  const delivery = ({ id, study_id, destination, status, at, attempts, error }) =>
    cells(studyLink(study_id), destination, words(status), when(at), attempts, h("span.warning", error),
      user.roles.includes("administrator") && h("div.row", act("Retry now", `/deliveries/${id}/retry`), act("Drop", `/deliveries/${id}/drop`, `Never send this to ${destination}?`)));

  function batch({ id, name, created_at, state, total, ended, statuses }) {
    const steer = (action, question) => act(words(action), `/batches/${id}/${action}`, question);
    return cells(name || id.slice(0, 8), when(created_at), words(state),
      [h("progress", { value: ended, max: total || 1, "aria-label": "Progress" }), ` ${ended} of ${total}`],
      Object.entries(statuses).map(([status, count]) => `${count} ${status}`).join(", "),
      h("div.row", state === "running" && steer("pause"), state === "paused" && steer("resume"),
        ["running", "paused"].includes(state) && steer("cancel", "Cancel the studies that have not been analysed?"),
        statuses.failed > 0 && state !== "cancelled" && steer("retry"), h("a", { href: `/v1/batches/${id}/summary.csv` }, "Summary")));
  }

  async function refresh() {
    const [state, waiting, recent] = await Promise.all(["/operations", "/deliveries", "/batches"].map((path) => api("GET", path)));
    update(top, state, figures);
    update(stuck, waiting, (list) => list.length > 0 && card("Waiting to be delivered", table(["Study", "To", "What", "Since", "Tries", "Why", ""], list.map(delivery))));
    update(batches, recent, (list) => list.length > 0 && card("Batches", table(["Batch", "Made", "State", "Progress", "Studies", ""], list.map(batch))));
  }

  poll(signal, 2000, refresh);
  return h("div.sheet", h("h1", "Operations"), top, stuck, batches);
}
