// The study that follows on the worklist, whose images are fetched while this one is read.

import { api, call } from "../../api/client";
import { openScan } from "./viewer/scan";

/** The most urgent draft but the given one. */
export async function nextStudyId(afterId: string): Promise<string | undefined> {
  const { studies } = await call(api.POST("/v1/worklist", { body: { show: "open" } }));
  return studies.find(({ id, status, superseded_by }) => status === "draft" && id !== afterId && !superseded_by)?.id;
}

export async function loadNext(afterId: string, isWanted: () => boolean): Promise<void> {
  const id = await nextStudyId(afterId);
  if (id && isWanted()) await (await openScan(id)).load();
}
