import { api, call } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { Loaded } from "../../components/Loaded";
import { SearchBox } from "../../components/SearchBox";
import { Heading } from "../../components/Section";
import { usePlace, useView } from "../../shell/place";
import { Entries } from "./Entries";

const PAGE_SIZE = 100;

interface View {
  actor: string;
  /** The id at which each page that was turned ended. */
  ends: number[];
}

export function TrailPage() {
  const [view, change] = useView<View>({ actor: "", ends: [] });
  const { actor, ends } = view;
  const query = { actor, before: ends.at(-1), limit: PAGE_SIZE };
  const trail = useQuery(() => call(api.GET("/v1/audit", { params: { query } })), [view]);
  const last = trail.data?.[PAGE_SIZE - 1];
  usePlace(Boolean(trail.data));
  return (
    <div class="sheet">
      <Heading title="Audit trail">
        <SearchBox
          initial={actor}
          placeholder="A whole user name"
          onSearch={(text) => change({ actor: text, ends: [] })}
        />
        <Button repeatable disabled={!ends.length} onClick={() => change({ ends: ends.slice(0, -1) })}>
          Newer
        </Button>
        <Button repeatable disabled={!last} onClick={() => last && change({ ends: [...ends, last.id] })}>
          Older
        </Button>
        <a href="/v1/audit.csv" download>
          Download the audit trail
        </a>
      </Heading>
      <div class="card">
        <Loaded query={trail}>{(entries) => <Entries entries={entries} empty="No entry matches." />}</Loaded>
      </div>
    </div>
  );
}
