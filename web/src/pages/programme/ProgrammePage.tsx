import "./programme.css";
import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { Button } from "../../components/Button";
import { Loaded } from "../../components/Loaded";
import { SearchBox } from "../../components/SearchBox";
import { Heading, Section } from "../../components/Section";
import { useStill } from "../../components/still";
import { Table } from "../../components/Table";
import { usePlace, useView } from "../../shell/place";
import { hrefOf } from "../../shell/router";
import { hasRole } from "../../shell/session";
import { describePerson, nameOfPerson, type Person, searchPatients } from "../patient/people";
import { chooseFacts } from "./importing";
import { LISTS, type RecallList } from "./lists";
import { Recalls } from "./Recalls";

const IN_OVERVIEW = 10;
const IN_ONE_LIST = 100;

interface View {
  search: string;
  /** The one list that is shown; without it, the start of each. */
  only?: RecallList["name"];
  limit: number;
}

async function load({ search, limit }: View) {
  const [lists, people] = await Promise.all([
    call(api.POST("/v1/recalls", { body: { search, limit } })),
    searchPatients(search),
  ]);
  const listed = Object.values(lists).flatMap(({ recalls }) => recalls.map((recall) => recall.patient_ref));
  return { lists, others: people.filter((person) => !listed.includes(person.ref)) };
}

function OtherPatients({ people }: { people: Person[] }) {
  if (!people.length) return null;
  return (
    <Section title="Other patients who match">
      <Table
        rows={people}
        keyOf={(person) => person.ref}
        columns={{
          Patient: (person) => <a href={hrefOf("patient", person.ref)}>{nameOfPerson(person)}</a>,
          Identity: describePerson,
        }}
      />
    </Section>
  );
}

export function ProgrammePage() {
  const [view, change] = useView<View>({ search: "", limit: IN_OVERVIEW });
  const query = useStill(useQuery(() => load(view), [view], { everyMs: 5000, keepPrevious: true }));
  usePlace(Boolean(query.data));

  const showOnly = (only?: View["only"]) => change({ only, limit: only ? IN_ONE_LIST : IN_OVERVIEW });

  function tile({ name, short, alarming }: RecallList, total: number) {
    const isShown = view.only === name;
    return (
      <Button key={name} aria-pressed={isShown} onClick={() => showOnly(isShown ? undefined : name)}>
        <b class={alarming && total ? "warning" : ""}>{total}</b> {short}
      </Button>
    );
  }

  function section({ name, title, alarming }: RecallList, list: Schemas["RecallList"]) {
    const isShown = view.only ? view.only === name : list.total;
    if (!isShown) return null;
    const showMore = () => (view.only ? change({ limit: 4 * view.limit }) : showOnly(name));
    const back = view.only && <Button onClick={() => showOnly()}>Show all lists</Button>;
    return (
      <Section key={name} title={`${title} (${list.total})`} alarming={alarming && list.total > 0} tools={back}>
        <Recalls list={name} recalls={list.recalls} reload={query.reload} />
        {list.total > list.recalls.length && (
          <p>
            <Button onClick={showMore}>Show more of {list.total}</Button>
          </p>
        )}
      </Section>
    );
  }

  return (
    <div class="sheet">
      <Heading title="Programme">
        <SearchBox
          initial={view.search}
          placeholder="Name, ID, accession or date"
          onSearch={(search) => change({ search, only: undefined, limit: IN_OVERVIEW })}
        />
        {hasRole("reader", "coordinator") && <Button onClick={chooseFacts}>Import clinical facts</Button>}
      </Heading>
      <Loaded query={query}>
        {({ lists, others }) => (
          <>
            <fieldset class="tiles" aria-label="Show one list">
              {LISTS.map((list) => tile(list, lists[list.name].total))}
            </fieldset>
            {LISTS.map((list) => section(list, lists[list.name]))}
            <OtherPatients people={others} />
            {!others.length && Object.values(lists).every(({ total }) => !total) && (
              <p class="card faint">
                {view.search ? "No patient matches." : "Patients appear here once their report is signed."}
              </p>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
