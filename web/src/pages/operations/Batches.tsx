import { moment } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Section } from "../../components/Section";
import { useStill } from "../../components/still";
import { Table } from "../../components/Table";
import { words } from "../../words";

type Batch = Schemas["Progress"];

/** The API and the command line take the start of an id for the whole. */
const shortId = (batch: Batch) => batch.id.slice(0, 8);

export const isUnderWay = (batch: Batch): boolean => batch.state === "running" || batch.state === "paused";

export const useBatches = (everyMs: number) => useStill(useQuery(() => call(api.GET("/v1/batches")), [], { everyMs }));

interface Props {
  title: string;
  batches: Batch[] | undefined;
  reload: () => Promise<void>;
}

export function Batches({ title, batches, reload }: Props) {
  function actions(batch: Batch) {
    async function steer(action: "pause" | "resume" | "cancel" | "retry") {
      await call(api.POST("/v1/batches/{batch_id}/{action}", { params: { path: { batch_id: batch.id, action } } }));
      await reload();
    }
    const cancel = () =>
      ask({
        title: `Cancel the batch ${batch.name || shortId(batch)}?`,
        body: <p>Its studies that have not been analysed yet will not be. The others stay.</p>,
        confirm: "Cancel the batch",
        decline: "Keep it",
        onConfirm: () => steer("cancel"),
      });
    return (
      <>
        {batch.state === "running" && <Button onClick={() => steer("pause")}>Pause</Button>}
        {batch.state === "paused" && <Button onClick={() => steer("resume")}>Resume</Button>}
        {isUnderWay(batch) && <Button onClick={cancel}>Cancel</Button>}
        {Boolean(batch.statuses.failed) && batch.state !== "cancelled" && (
          <Button onClick={() => steer("retry")}>Retry the failed</Button>
        )}
        <a href={`/v1/batches/${batch.id}/summary.csv`} download>
          Summary
        </a>
      </>
    );
  }

  if (!batches?.length) return null;
  return (
    <Section title={title}>
      <Table
        rows={batches}
        keyOf={(batch) => batch.id}
        actions={actions}
        columns={{
          Batch: (batch) => batch.name,
          ID: (batch) => <code>{shortId(batch)}</code>,
          Made: (batch) => <span class="nowrap">{moment(batch.created_at)}</span>,
          State: (batch) => words(batch.state),
          Progress: ({ ended, total }) => (
            <span class="nowrap">
              <progress value={ended} max={total || 1} aria-label="Progress" /> {ended} of {total}
            </span>
          ),
          Studies: ({ statuses }) =>
            Object.entries(statuses)
              .flatMap(([status, count]) => (count ? [`${count} ${status}`] : []))
              .join(", "),
        }}
      />
    </Section>
  );
}
