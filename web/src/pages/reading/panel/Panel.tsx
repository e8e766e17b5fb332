import { api, call } from "../../../api/client";
import { useQuery } from "../../../api/query";
import { Badge } from "../../../components/Badge";
import { Button } from "../../../components/Button";
import { Loaded } from "../../../components/Loaded";
import { hrefOf } from "../../../shell/router";
import type { Reading, Section } from "../reading";
import { Cautions } from "./Cautions";
import { Chest } from "./Chest";
import { Exam } from "./Exam";
import { Footer } from "./Footer";
import { History } from "./History";
import { Namesakes } from "./Namesakes";
import { Nodules } from "./Nodules";

const SECTIONS: [Section, string][] = [
  ["nodules", "Nodules"],
  ["chest", "Chest"],
  ["exam", "Report"],
  ["history", "History"],
];

function Header({ reading }: { reading: Reading }) {
  const state = reading.study.state.value;
  const { report } = state;
  return (
    <header>
      <h1>
        {state.patient_ref ? <a href={hrefOf("patient", state.patient_ref)}>{report.patient}</a> : report.patient}
      </h1>
      <p class="faint">{[report.patient_details, report.exam].filter(Boolean).join(" · ")}</p>
      <div class="verdict">
        <Badge category={report.category} />
        <p>
          <b>{report.meaning}</b> <span class="faint">{report.standard}</span>
          <br />
          {report.management} {report.due}
        </p>
      </div>
    </header>
  );
}

export function Panel({ reading }: { reading: Reading }) {
  const choices = useQuery(() => call(api.GET("/v1/reading-choices")), []);
  const shown = reading.section.value;
  const show = (section: Section) => () => {
    reading.section.value = section;
  };
  // A large monitor shows all sections at once, so each stays in the page and the style sheet hides the others.
  const section = (name: Section, label: string) => ({
    class: name,
    "aria-label": label,
    "data-shown": name === shown,
  });
  return (
    <div class="panel" data-busy={reading.study.pending.value > 0}>
      <Header reading={reading} />
      <div class="tabs">
        {SECTIONS.map(([name, label]) => (
          <Button key={name} repeatable aria-pressed={name === shown} onClick={show(name)}>
            {label}
            {name === "nodules" && ` (${reading.nodules.length})`}
          </Button>
        ))}
      </div>
      <div class="sections">
        <section {...section("nodules", "Nodules")}>
          <Namesakes reading={reading} />
          <Cautions reading={reading} />
          <Nodules reading={reading} choices={choices.data} />
        </section>
        <div class="others">
          <section {...section("chest", "Chest")}>
            <Loaded query={choices}>{({ kinds }) => <Chest reading={reading} kinds={kinds} />}</Loaded>
          </section>
          <section {...section("exam", "Report")}>
            <Exam reading={reading} choices={choices.data} />
          </section>
          <section {...section("history", "History")}>
            <History reading={reading} />
          </section>
        </div>
      </div>
      <Footer reading={reading} />
    </div>
  );
}
