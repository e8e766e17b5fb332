// The list of studies, and uploads.

import { api, ApiError, PAGE_HEADER, poll } from "./api.js";
import { badge, button, chooseFiles, fill, h, select, table, toast, words } from "./dom.js";

const PAGE_SIZE = 100;
const SHOWN = [["open", "To do"], ["done", "Done"], ["all", "All"]];

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  // A folder's entries come in batches, until an empty one.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
  return files;
}

function send(files, onprogress) {
  const body = new FormData();
  for (const file of files) body.append("files", file, file.name);
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    request.onloadend = () =>
      request.status === 202 ? resolve() : reject(new ApiError(request.status, request.response?.detail ?? "the upload was cut off"));
    request.open("POST", "/v1/studies");
    request.setRequestHeader(...Object.entries(PAGE_HEADER)[0]);
    request.send(body);
  });
}

export function worklistPage({ signal }) {
  const query = { search: "", show: "open", offset: 0, limit: PAGE_SIZE };
  const list = h("div.card");
  const progress = h("progress", { hidden: true, "aria-label": "Upload" });
  let shown = "";
  let asked = 0;

  const change = (fields) => refresh(Object.assign(query, { offset: 0 }, fields));
  const act = (study, action) => button(words(action), () => api("POST", `/studies/${study.id}/${action}`).then(refresh));

  function row(study) {
    const troubled = ["refused", "failed"].includes(study.status);
    const tags = study.superseded_by ? ["replaced"] : study.reference ? ["prior only"] : study.alerts;
    const href = `#/study/${study.id}`;
    const who = study.patient_name || study.patient_id || "Not identified";
    return h(
      study.category ? "tr.link" : "tr",
      { onclick: (event) => study.category && !event.target.closest("button") && (location.hash = href) },
      h("td", badge(study.category)),
      h("td", study.category ? h("a", { href }, who) : who, h("div.faint", [study.patient_name && study.patient_id, study.accession_number].filter(Boolean).join(" · "))),
      h("td.nowrap", study.exam_date),
      h("td", study.reason ? h("span.warning", words(study.reason)) : study.summary, tags.map((alert) => h("span.tag", alert))),
      h("td.nowrap", words(study.status), study.status === "running" && h("div.faint", study.stage)),
      h("td.faint.nowrap", new Date(study.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
      h("td", h("div.row", study.status === "queued" && act(study, "urgent"), study.status === "failed" && !study.superseded_by && act(study, "retry"), troubled && query.show === "open" && act(study, "dismiss"))),
    );
  }

  async function refresh() {
    const turn = ++asked;
    const { studies, total } = await api("POST", "/worklist", query);
    const state = JSON.stringify([studies, total, query]);
    // Left alone when nothing changed, so that focus and a click in progress survive.
    if (turn !== asked || state === shown) return;
    shown = state;
    const turnPage = (label, by, disabled) => button(label, () => change({ offset: query.offset + by * PAGE_SIZE }), { disabled });
    fill(
      list,
      total ? table(["Lung-RADS", "Patient", "Exam", "Finding", "Status", "Received", ""], studies.map(row)) : h("p.faint", query.search ? "No study matches." : "Nothing here."),
      (total > PAGE_SIZE || query.offset > 0) &&
        h("p.row", `${query.offset + 1} to ${query.offset + studies.length} of ${total}`, turnPage("Previous", -1, !query.offset), turnPage("Next", 1, query.offset + PAGE_SIZE >= total)),
    );
  }

  async function upload(files) {
    if (!files.length) return;
    Object.assign(progress, { hidden: false, value: 0 });
    await send(files, (share) => (progress.value = share)).finally(() => (progress.hidden = true));
    toast("Uploaded. The draft will appear in the list.");
    await refresh();
  }

  async function drop(event) {
    event.preventDefault();
    sheet.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const files = items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : [item.getAsFile()]));
    await upload((await Promise.all(files)).flat());
  }

  const sheet = h(
    "div.sheet",
    {
      ondrop: drop,
      ondragover: (event) => (event.preventDefault(), sheet.classList.add("dropping")),
      ondragleave: () => sheet.classList.remove("dropping"),
    },
    h(
      "div.row",
      h("h1.grow", "Worklist"),
      progress,
      h("input", { type: "search", size: 30, placeholder: "Name, ID, accession or date", "aria-label": "Search", oninput: (event) => change({ search: event.target.value }) }),
      select(SHOWN, query.show, (show) => change({ show }), { "aria-label": "Show" }),
      button("Upload files", () => chooseFiles({ multiple: true }, upload)),
      button("Upload a folder", () => chooseFiles({ webkitdirectory: true }, upload)),
    ),
    list,
    h("p.faint", "Drop a folder, a zip, DICOM files or a NIfTI anywhere on this page. The most urgent drafts come first."),
  );
  poll(signal, 1500, refresh);
  return sheet;
}
