// Uploads go on while other pages are shown. Each is followed until its study has been drafted or refused.

import { signal } from "@preact/signals";
import { ApiError, api, call, type Schemas } from "../../api/client";
import { toast } from "../../components/toasts";
import { onHandover } from "../../shell/handover";
import { user } from "../../shell/session";
import { messageOf } from "../../words";
import { type Bundle, bundled, type Picked } from "./files";
import { send } from "./sending";

// A browser opens six connections to a host, and the pages need some.
const AT_ONCE = 3;
const PAUSE_MS = 1500;

type Progress =
  | { step: "waiting"; bundle: Bundle }
  | { step: "sending"; share: number; stop: AbortController }
  | { step: "unsent"; bundle: Bundle; error: string }
  | { step: "analysing"; studyId: string }
  | { step: "ended"; studyId: string; study: Schemas["Listed"] & { copy_of: string | null } };

export type Upload = Progress & { id: number; name: string };

export const uploads = signal<readonly Upload[]>([]);
let count = 0;
let isFollowing = false;

const at = <Step extends Upload["step"]>(step: Step) =>
  uploads.value.filter((upload): upload is Upload & { step: Step } => upload.step === step);

function add(name: string, progress: Progress) {
  uploads.value = [...uploads.value, { id: ++count, name, ...progress }];
}

function move({ id, name }: Upload, progress: Progress) {
  uploads.value = uploads.value.map((other) => (other.id === id ? { id, name, ...progress } : other));
}

export function startUploads(picked: Picked[]): void {
  if (!picked.length) toast("There is no file in it.", { isError: true });
  for (const bundle of bundled(picked)) add(bundle.name, { step: "waiting", bundle });
  sendWaiting();
}

export function sendAgain(upload: Upload & { step: "unsent" }): void {
  move(upload, { step: "waiting", bundle: upload.bundle });
  sendWaiting();
}

/** Takes it off the list, and stops it if it is on its way. */
export function remove(upload: Upload): void {
  uploads.value = uploads.value.filter((other) => other.id !== upload.id);
  if (upload.step === "sending") upload.stop.abort();
}

export function removeEnded(): void {
  at("ended").forEach(remove);
}

function sendWaiting() {
  const room = AT_ONCE - at("sending").length;
  for (const upload of at("waiting").slice(0, room)) run(upload, upload.bundle);
}

async function run(upload: Upload, bundle: Bundle) {
  const stop = new AbortController();
  const show = (share: number) => move(upload, { step: "sending", share, stop });
  show(0);
  try {
    move(upload, { step: "analysing", studyId: await send(bundle, show, stop.signal) });
    follow();
  } catch (error) {
    move(upload, { step: "unsent", bundle, error: messageOf(error) });
    if (!stop.signal.aborted) toast(`${upload.name} was not uploaded. ${messageOf(error)}`, { isError: true });
  }
  sendWaiting();
}

async function check(upload: Upload & { step: "analysing" }) {
  const { studyId } = upload;
  const study = await call(api.GET("/v1/studies/{study_id}", { params: { path: { study_id: studyId } } }));
  if (study.stage && !study.copy_of) return;
  if (!uploads.value.includes(upload)) return;
  move(upload, { step: "ended", studyId, study });
  const known = [...at("analysing"), ...at("ended")].map((other) => other.studyId);
  for (const other of study.related ?? []) {
    if (!known.includes(other)) add(upload.name, { step: "analysing", studyId: other });
  }
}

/** Studies end about in the order of their arrival, so it is enough to ask after the first few. */
async function follow() {
  if (isFollowing) return;
  isFollowing = true;
  while (at("analysing").length) {
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    if (!user.value) continue;
    for (const upload of at("analysing").slice(0, AT_ONCE)) {
      // It was erased meanwhile. After any other failure, the next round asks again.
      await check(upload).catch((error) => error instanceof ApiError && error.status === 404 && remove(upload));
    }
  }
  isFollowing = false;
}

onHandover(() => uploads.peek().forEach(remove));

addEventListener("beforeunload", (event) => {
  if (at("waiting").length || at("sending").length) event.preventDefault();
});
