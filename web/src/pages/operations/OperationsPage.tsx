import { counted, duration } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";
import { type Query, useQuery } from "../../api/query";
import { BarChart } from "../../components/BarChart";
import { Heading, Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { hrefOf } from "../../shell/router";
import { words } from "../../words";
import { Batches, useBatches } from "./Batches";
import { Deliveries } from "./Deliveries";
import { problemsOf } from "./health";

type Operations = Schemas["Operations"];

// A service that hangs must not look healthy for as long as other requests may take.
const PATIENCE_MS = 10_000;

function Health({ query }: { query: Query<Operations> }) {
  const problems = problemsOf(query);
  const current = query.error ? undefined : query.data;
  return (
    <Section title="Health" alarming={Boolean(problems?.length)}>
      <div role="status">
        {!problems && <p class="faint">Checking…</p>}
        {problems?.length === 0 && <p class="good">Every service is taking work.</p>}
        {problems?.map((problem) => (
          <p key={problem} class="error">
            {problem}
          </p>
        ))}
      </div>
      {current && <p class="faint">{current.free_gib} GiB free</p>}
      {Object.entries(current?.quarantined ?? {}).map(([id, count]) => (
        <p key={id} class="warning">
          {counted(count, "image")} of <a href={hrefOf("study", id)}>study {id.slice(0, 8)}</a> came again with other
          content, and {count === 1 ? "was" : "were"} set aside.
        </p>
      ))}
    </Section>
  );
}

function Figures({ stages, destinations, arrivals_by_hour: hours }: Operations) {
  const total = (counts: Record<string, number>) => Object.values(counts).reduce((sum, count) => sum + count, 0);
  return (
    <div class="cards">
      <Section title="Queues">
        <Table
          rows={Object.entries(stages)}
          keyOf={([name]) => name}
          columns={{
            Stage: ([name]) => (name === "lung_rads" ? "Guideline" : words(name)),
            Studies: ([, queue]) => queue.studies,
            Oldest: ([, queue]) => queue.studies > 0 && duration(queue.oldest_seconds),
            "Mean time": ([, queue]) => queue.mean_seconds !== null && `${queue.mean_seconds.toFixed(2)} s`,
          }}
        />
      </Section>
      <Section title="Destinations">
        <Table
          rows={Object.entries(destinations)}
          keyOf={([name]) => name}
          empty="None is configured."
          columns={{
            Name: ([name]) => name,
            Waiting: ([, outbox]) => outbox.waiting,
            Stuck: ([, { stuck }]) => (stuck ? <b class="warning">{stuck}</b> : 0),
            Oldest: ([, outbox]) => outbox.waiting > 0 && duration(outbox.oldest_seconds),
          }}
        />
      </Section>
      <Section title="Studies received, by hours ago">
        <BarChart bars={hours.map((counts, index) => [String(hours.length - 1 - index), total(counts)])} />
      </Section>
    </div>
  );
}

export function OperationsPage() {
  const load = () => call(api.GET("/v1/operations", { signal: AbortSignal.timeout(PATIENCE_MS) }));
  const operations = useQuery(load, [], { everyMs: 3000 });
  const batches = useBatches(3000);
  return (
    <div class="sheet">
      <Heading title="Operations" />
      <Health query={operations} />
      {!operations.error && (
        <>
          {operations.data && <Figures {...operations.data} />}
          <Batches title="Batches" batches={batches.data} reload={batches.reload} />
          <Deliveries />
        </>
      )}
    </div>
  );
}
