import "./reading.css";
import { effect } from "@preact/signals";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useQuery } from "../../api/query";
import { Loaded } from "../../components/Loaded";
import { toastError } from "../../components/toasts";
import { address } from "../../shell/router";
import { user } from "../../shell/session";
import { capitalised, sentence } from "../../words";
import { runKey } from "./commands";
import { loadNext } from "./next";
import { Panel } from "./panel/Panel";
import { Reading } from "./reading";
import { type Drafted, fetchStudy, isDrafted } from "./study";
import { Viewer } from "./Viewer";
import { loadCornerstone } from "./viewer/cornerstone";
import { closeScansExcept, openScan } from "./viewer/scan";

const WAITING_POLL_MS = 2000;

// The viewer's code loads while the worklist is being looked at, and a scan goes when its page is left.
effect(() => {
  if (user.value) loadCornerstone().catch(() => {});
  closeScansExcept(user.value && address.value.page === "study" ? address.value.id : undefined);
});

function OpenStudy({ first }: { first: Drafted }) {
  const reading = useMemo(() => new Reading(first), [first]);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => runKey(reading, event);
    // Before the focused control sees it, so that no list takes a command's letter.
    addEventListener("keydown", onKey, { capture: true });
    return () => {
      removeEventListener("keydown", onKey, { capture: true });
      reading.close();
    };
  }, [reading]);
  useEffect(
    () =>
      effect(function (this: { dispose: () => void }) {
        if (!reading.study.mayEdit || reading.missingImages) return;
        this.dispose();
        // Failing to load ahead costs only time.
        loadNext(first.id, () => !reading.isClosed).catch(() => {});
      }),
    [reading, first],
  );
  return (
    <div class="reading">
      <Viewer reading={reading} />
      <Panel reading={reading} />
    </div>
  );
}

export function ReadingPage({ id }: { id: string }) {
  const [first, setFirst] = useState<Drafted>();
  useLayoutEffect(() => {
    loadCornerstone().catch(toastError);
    // Beside the study's own request. If it fails, the viewer asks again and says why.
    openScan(id).catch(() => {});
  }, [id]);
  return first ? <OpenStudy first={first} /> : <Awaited id={id} onDrafted={setFirst} />;
}

function Awaited({ id, onDrafted }: { id: string; onDrafted: (state: Drafted) => void }) {
  const query = useQuery(() => fetchStudy(id), [id], { everyMs: WAITING_POLL_MS });
  useLayoutEffect(() => {
    if (query.data && isDrafted(query.data)) onDrafted(query.data);
  }, [query.data, onDrafted]);
  return (
    <div class="sheet">
      <Loaded query={query}>
        {({ status, reason }) => (
          <>
            <h1>{capitalised(status)}</h1>
            <p>{reason ? sentence(reason) : "The study opens here as soon as it has a draft."}</p>
          </>
        )}
      </Loaded>
    </div>
  );
}
