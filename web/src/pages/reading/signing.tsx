// Signing, amending, and giving a draft up.

import { api, call } from "../../api/client";
import { Badge } from "../../components/Badge";
import { ask } from "../../components/dialogs";
import { TextArea, textOf } from "../../components/Form";
import { saveAll } from "../../components/saving";
import { toast } from "../../components/toasts";
import { go, hrefOf } from "../../shell/router";
import { user } from "../../shell/session";
import { nextStudyId } from "./next";
import type { Reading } from "./reading";
import type { Drafted } from "./study";

const STAY = "stay after signing";

function Impression({ state: { report } }: { state: Drafted }) {
  return (
    <div class="impression">
      <p>
        <Badge category={report.category} /> <b>{report.patient}</b> · {report.exam}
      </p>
      {report.impression.map(({ role, text }) => (
        <p key={text} class={role}>
          {text}
        </p>
      ))}
      <p class="faint">As {user.value?.name}. Later changes need an amendment.</p>
    </div>
  );
}

async function openNext(state: Drafted, next: Promise<string | undefined>) {
  const id = await next;
  const signed = `Signed: ${state.report.patient}, ${state.badge}.`;
  if (!id) return toast(`${signed} No other draft is waiting.`);
  toast(signed, { action: { label: "Back to it", run: () => go(hrefOf("study", state.id)) } });
  go(hrefOf("study", id));
}

let isSigning = false;

export async function sign(reading: Reading): Promise<void> {
  if (isSigning) return;
  isSigning = true;
  try {
    await askAndSign(reading);
  } finally {
    isSigning = false;
  }
}

async function askAndSign(reading: Reading) {
  const { study } = reading;
  const unsaved = await saveAll();
  await study.settled();
  if (reading.isClosed || !study.mayEdit) return;
  const obstacle = unsaved.length ? `Not saved: ${unsaved.join(", ")}.` : reading.missingImages;
  if (obstacle) return toast(`This cannot be signed yet. ${obstacle}`, { isError: true });

  // What is signed is what the dialog shows: any change in between makes this revision stale.
  const state = study.state.value;
  const next = nextStudyId(state.id).catch(() => undefined);
  const body = (
    <>
      <Impression state={state} />
      <label class="check">
        <input type="checkbox" name="next" defaultChecked={!localStorage.getItem(STAY)} /> Then open the next study
      </label>
    </>
  );
  let goesOn = false;
  async function onConfirm(data: FormData) {
    goesOn = data.has("next");
    localStorage.setItem(STAY, goesOn ? "" : "yes");
    await study.conclude("Signed", () =>
      call(api.POST("/v1/studies/{study_id}/sign", { params: study.params, body: { revision: state.revision } })),
    );
  }
  const question = {
    title: "Sign this report?",
    body,
    confirm: "Sign report (s)",
    confirmKey: "s",
    wide: true,
    onConfirm,
  };
  if ((await ask(question)) && goesOn && !reading.isClosed) await openNext(state, next);
}

export function amend({ study }: Reading): Promise<boolean> {
  const onConfirm = (data: FormData) =>
    study.conclude("Amendment started", (revision) => {
      const body = { revision, reason: textOf(data, "reason") };
      return call(api.POST("/v1/studies/{study_id}/amend", { params: study.params, body }));
    });
  const body = <TextArea label="Reason" name="reason" required maxLength={1000} hint="It is printed on the report." />;
  return ask({ title: "Amend the signed report", body, confirm: "Start amendment", onConfirm });
}

export function cancelAmendment({ study }: Reading): Promise<boolean> {
  const { revision } = study.state.value;
  const onConfirm = () =>
    study.conclude("Amendment cancelled", () =>
      call(api.POST("/v1/studies/{study_id}/cancel-amendment", { params: study.params, body: { revision } })),
    );
  const body = "Its changes are dropped, and the signed report stands as it was.";
  return ask({ title: "Cancel this amendment?", body, confirm: "Drop its changes", onConfirm });
}

export function dismiss({ study }: Reading): Promise<boolean> {
  async function onConfirm() {
    const { superseded_by } = await call(api.POST("/v1/studies/{study_id}/dismiss", { params: study.params }));
    go(superseded_by ? hrefOf("study", superseded_by) : hrefOf("worklist"));
  }
  const body = "The other version of the exam then stands.";
  return ask({ title: "Dismiss this draft?", body, confirm: "Dismiss", onConfirm });
}
