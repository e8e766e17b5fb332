import { counted, percent } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { Choice } from "../../components/Choice";
import { FieldError, Form, Input, textOf } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { Heading, Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { useView } from "../../shell/place";
import { hasRole } from "../../shell/session";
import { ReadingFigures } from "./ReadingFigures";
import "./audit.css";

type Figures = Schemas["AuditFigures"];

const PERIODS = [
  ["month", "Month"],
  ["quarter", "Quarter"],
  ["year", "Year"],
] as const;

interface View {
  period: (typeof PERIODS)[number][0];
  first?: string;
  last?: string;
}

function Tile({ label, value, basis }: { label: string; value: string; basis: string }) {
  return (
    <div class="card">
      {label}
      <b>{value}</b>
      <span class="faint">{basis}</span>
    </div>
  );
}

function Totals({ screens, positive, cancers, cancers_per_1000, attended, due }: Figures) {
  return (
    <section class="tiles" aria-label="Totals">
      <Tile label="Screens" value={String(screens)} basis="with a signed report" />
      <Tile
        label="Positive rate"
        value={percent(positive, screens)}
        basis={`${positive} of ${counted(screens, "screen")}`}
      />
      <Tile
        label="Cancers found"
        value={String(cancers)}
        basis={`${cancers_per_1000?.toFixed(1) ?? "–"} in 1,000 screens`}
      />
      <Tile label="Predictive value" value={percent(cancers, positive)} basis={`${cancers} of ${positive} positive`} />
      <Tile label="Adherence" value={percent(attended, due)} basis={`${attended} of ${due} due`} />
    </section>
  );
}

function Share({ part, whole }: { part: number; whole: number }) {
  return (
    <span class="nowrap">
      {percent(part, whole)} <span class="faint">{whole > 0 && `(${part} of ${whole})`}</span>
    </span>
  );
}

function Rows({ of, rows }: { of: string; rows: Figures[] }) {
  return (
    <Table
      class="audit"
      rows={rows}
      keyOf={(row) => row.name}
      empty="No report was signed for these dates."
      columns={{
        [of]: (row) => <b>{row.name}</b>,
        Screens: (row) => row.screens,
        "Positive rate": (row) => <Share part={row.positive} whole={row.screens} />,
        "Cancers found": (row) => row.cancers,
        "Interval cancers": (row) => row.interval_cancers,
        "Predictive value": (row) => <Share part={row.cancers} whole={row.positive} />,
        Adherence: (row) => <Share part={row.attended} whole={row.due} />,
      }}
    />
  );
}

export function AuditPage() {
  const [view, change] = useView<View>({ period: "quarter" });
  const load = () => call(api.GET("/v1/programme-audit", { params: { query: view } }));
  const audit = useQuery(load, [view], { keepPrevious: true });

  function setDates(data: FormData) {
    const [first, last] = ["first", "last"].map((name) => textOf(data, name) || undefined);
    if (first && last && last < first) throw new FieldError("last", "it lies before the first day");
    change({ first, last });
  }

  const periods = (
    <Choice label="Period" options={PERIODS} value={view.period} onChoose={(period) => change({ period })} />
  );
  return (
    <div class="sheet">
      <Heading title="Programme audit">
        {hasRole("reader", "coordinator") && (
          <a href="/v1/registry.csv" download>
            Registry CSV
          </a>
        )}
        {hasRole("administrator") && (
          <a href="/v1/corrections.zip" download>
            Corrections as training data
          </a>
        )}
      </Heading>
      <div class="audit-dates">
        <Form onSubmit={setDates} submit="Show">
          <Input label="Exams from" name="first" type="date" max="9999-12-31" defaultValue={view.first} />
          <Input label="To" name="last" type="date" max="9999-12-31" defaultValue={view.last} />
        </Form>
      </div>
      <Loaded query={audit}>
        {({ total, periods: rows, readers }) => (
          <>
            <Totals {...total} />
            <Section title="By period" tools={periods}>
              <Rows of="Period" rows={rows} />
            </Section>
            <Section title="By reader">
              <Rows of="Reader" rows={readers} />
            </Section>
          </>
        )}
      </Loaded>
      <p class="faint">
        A screen is positive from Lung-RADS 3 up. A lung cancer counts if it is diagnosed within a year of the screen,
        so the last year's figures may still rise. Adherence counts the follow-ups that took place by 90 days after
        their due date.
      </p>
      <ReadingFigures />
    </div>
  );
}
