import type { ComponentChildren } from "preact";
import { joined, moment } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { ask } from "../../components/dialogs";
import { Loaded } from "../../components/Loaded";
import { Section } from "../../components/Section";
import { useStill } from "../../components/still";
import { Table } from "../../components/Table";
import { toast } from "../../components/toasts";
import { nameOf, Who } from "../../components/Who";
import { hrefOf } from "../../shell/router";
import { hasRole } from "../../shell/session";
import { words } from "../../words";

type Delivery = Schemas["Delivery"];
type Wanted = { show: "waiting" | "dropped" } | { study_id: string };

const MOST = 200;

const useDeliveries = (wanted: Wanted) =>
  useStill(
    useQuery(() => call(api.GET("/v1/deliveries", { params: { query: { ...wanted, limit: MOST } } })), [], {
      everyMs: 3000,
    }),
  );

function Actions({ delivery, reload }: { delivery: Delivery; reload: () => Promise<unknown> }) {
  const what = `${joined(nameOf(delivery), delivery.exam_date)} to ${delivery.destination}`;

  async function move(action: "retry" | "drop" | "resend") {
    const path = { delivery_id: delivery.id, action };
    await call(api.POST("/v1/deliveries/{delivery_id}/{action}", { params: { path } }));
    toast(`${action === "drop" ? "Dropped" : "Sending"} ${what}.`);
    await reload();
  }

  const drop = () =>
    ask({
      title: `Stop trying to send ${what}?`,
      body: <p>It moves to the dropped deliveries, from where it can be sent again.</p>,
      confirm: "Drop it",
      onConfirm: () => move("drop"),
    });

  if (!hasRole("administrator")) return null;
  if (delivery.dropped) return <Button onClick={() => move("retry")}>Send again</Button>;
  if (delivery.done_at) return <Button onClick={() => move("resend")}>Send again</Button>;
  return (
    <>
      <Button onClick={() => move("retry")}>Retry now</Button>
      <Button onClick={drop}>Drop</Button>
    </>
  );
}

const COLUMNS: Record<string, (delivery: Delivery) => ComponentChildren> = {
  To: (delivery) => delivery.destination,
  What: ({ status }) => (status === "signed" ? "Signed report" : words(status)),
  Since: (delivery) => <span class="nowrap">{moment(delivery.at)}</span>,
  Tries: (delivery) => delivery.attempts,
  "Last answer": (delivery) => delivery.error && <span class="warning">{delivery.error}</span>,
};

/** Those that wait, and those that were given up. */
export function Deliveries() {
  const waiting = useDeliveries({ show: "waiting" });
  const dropped = useDeliveries({ show: "dropped" });
  const reload = () => Promise.all([waiting.reload(), dropped.reload()]);

  function section(title: string, deliveries: Delivery[] | undefined, alarming = false) {
    if (!deliveries?.length) return null;
    return (
      <Section title={title} alarming={alarming}>
        <Table
          rows={deliveries}
          keyOf={(delivery) => delivery.id}
          actions={(delivery) => <Actions delivery={delivery} reload={reload} />}
          columns={{
            Patient: (delivery) => <Who who={delivery} href={hrefOf("study", delivery.study_id)} />,
            Exam: (delivery) => delivery.exam_date && <span class="nowrap">{delivery.exam_date}</span>,
            ...COLUMNS,
          }}
        />
        {deliveries.length === MOST && <p class="faint">These are the oldest {MOST}.</p>}
      </Section>
    );
  }

  return (
    <>
      {section(
        "Waiting to be delivered",
        waiting.data,
        waiting.data?.some((delivery) => delivery.error),
      )}
      {section("Dropped deliveries", dropped.data)}
    </>
  );
}

/** Where one study has gone. */
export function StudyDeliveries({ studyId }: { studyId: string }) {
  const query = useDeliveries({ study_id: studyId });
  const stateOf = ({ dropped, done_at }: Delivery) =>
    dropped ? "Dropped" : done_at ? `Delivered ${moment(done_at)}` : "Waiting";
  return (
    <Loaded query={query}>
      {(deliveries) => (
        <Table
          rows={deliveries}
          keyOf={(delivery) => delivery.id}
          empty="Nothing of this exam has been sent anywhere."
          actions={(delivery) => <Actions delivery={delivery} reload={query.reload} />}
          columns={{ ...COLUMNS, State: stateOf }}
        />
      )}
    </Loaded>
  );
}
