import { api, call } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { Choice } from "../../components/Choice";
import { chooseFiles } from "../../components/chooseFiles";
import { Loaded } from "../../components/Loaded";
import { SearchBox } from "../../components/SearchBox";
import { Heading } from "../../components/Section";
import { useStill } from "../../components/still";
import { usePlace, useView } from "../../shell/place";
import { Batches, isUnderWay, useBatches } from "../operations/Batches";
import { chosen } from "../uploads/files";
import { Uploads } from "../uploads/Uploads";
import { startUploads } from "../uploads/uploads";
import { Studies } from "./Studies";

const PAGE_SIZE = 100;
const LISTS = [
  ["open", "To do"],
  ["done", "Done"],
  ["all", "All"],
] as const;

interface View {
  search: string;
  show: (typeof LISTS)[number][0];
  offset: number;
}

const EMPTY: Record<View["show"], string> = {
  open: "Nothing is waiting to be read.",
  done: "No study is done yet.",
  all: "No study has come yet.",
};

async function upload(wanted: Parameters<typeof chooseFiles>[0]) {
  const files = await chooseFiles(wanted);
  if (files.length) startUploads(chosen(files));
}

function Pager({ offset, total, onTurn }: { offset: number; total: number; onTurn: (offset: number) => void }) {
  if (total <= PAGE_SIZE && !offset) return null;
  const next = offset + PAGE_SIZE;
  return (
    <p class="row">
      <Button repeatable disabled={!offset} onClick={() => onTurn(offset - PAGE_SIZE)}>
        Previous
      </Button>
      <Button repeatable disabled={next >= total} onClick={() => onTurn(next)}>
        Next
      </Button>
      {offset < total && `${offset + 1} to ${Math.min(next, total)} of ${total}`}
    </p>
  );
}

export function WorklistPage() {
  const [view, change] = useView<View>({ search: "", show: "open", offset: 0 });
  const load = () => call(api.POST("/v1/worklist", { body: { ...view, limit: PAGE_SIZE } }));
  const worklist = useStill(useQuery(load, [view], { everyMs: 2000, keepPrevious: true }));
  const batches = useBatches(5000);
  usePlace(Boolean(worklist.data));

  function search(text: string) {
    // A new search looks among all studies, and an emptied one returns to the work.
    const show = !text ? "open" : view.search ? view.show : "all";
    if (text !== view.search) change({ search: text, show, offset: 0 });
  }

  function turn(offset: number) {
    change({ offset });
    document.querySelector("main")?.scrollTo(0, 0);
  }

  return (
    <div class="sheet">
      <Heading title="Worklist">
        <SearchBox initial={view.search} placeholder="Name, ID, accession or date" onSearch={search} />
        <Choice label="Show" options={LISTS} value={view.show} onChoose={(show) => change({ show, offset: 0 })} />
        <Button onClick={() => upload({ multiple: true })}>Upload files</Button>
        <Button onClick={() => upload({ webkitdirectory: true })}>Upload a folder</Button>
      </Heading>
      <Uploads />
      <section class="card" aria-label="Studies">
        <Loaded query={worklist}>
          {({ studies, total }) => (
            <>
              <Studies
                studies={studies}
                empty={
                  view.search ? "No study matches." : view.offset ? "The list ends before this page." : EMPTY[view.show]
                }
                mayDismiss={view.show !== "done"}
                reload={worklist.reload}
              />
              <Pager offset={view.offset} total={total} onTurn={turn} />
            </>
          )}
        </Loaded>
      </section>
      <Batches title="Batches under way" batches={batches.data?.filter(isUnderWay)} reload={batches.reload} />
      <p class="faint">
        Drop a folder, a zip, DICOM files or a NIfTI anywhere in this window. The most urgent drafts come first.
      </p>
    </div>
  );
}
