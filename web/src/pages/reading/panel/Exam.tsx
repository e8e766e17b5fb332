// What holds for the exam as a whole: comment, guideline, flags, and the signed versions.

import { Button } from "../../../components/Button";
import type { Options } from "../../../components/Form";
import { SavedCheck, SavedSelect } from "../../../components/SavedFields";
import { words } from "../../../words";
import { change, toggled } from "../edits";
import type { Reading } from "../reading";
import type { Result } from "../study";
import { Comment } from "./Comment";
import { askInfection, type Choices, Override } from "./judgements";

const FLAGS: Options<Result["flags"][number]> = [
  ["significant_other", "Significant finding (S)"],
  ["awaiting_prior", "Awaiting a prior (0)"],
  ["lungs_not_evaluable", "Lung not assessable (0)"],
];
// The others are findings of the chest, and are entered there.
const LUNG_FINDINGS = [
  "linear_atelectasis",
  "plate_like_atelectasis",
  "plate_like_ground_glass",
  "bronchiectasis",
] as const;

interface Props {
  reading: Reading;
  choices: Choices | undefined;
}

function Flags({ reading }: { reading: Reading }) {
  const { result } = reading.study;
  const said = (label: string, on: boolean) => `“${label}” ${on ? "set" : "cleared"}`;
  const isInfected = result.flags.includes("suspected_infection");

  function setInfection(suspected: boolean) {
    if (suspected && result.nodules.length) return askInfection(reading);
    return change(reading, said("Likely infection", suspected), () => ({
      action: "infection",
      nodules: [],
      suspected,
    }));
  }

  return (
    <div class="checks">
      {FLAGS.map(([flag, label]) => (
        <SavedCheck
          key={flag}
          label={label}
          value={result.flags.includes(flag)}
          onSave={(on) =>
            change(reading, said(label, on), (now) => ({ action: "describe", flags: toggled(now.flags, flag, on) }))
          }
        />
      ))}
      <SavedCheck label="Likely infection (0)" value={isInfected} onSave={setInfection} />
      {LUNG_FINDINGS.map((name) => (
        <SavedCheck
          key={name}
          label={words(name).replace("Plate like", "Plate-like")}
          value={result.other_findings.includes(name)}
          onSave={(on) =>
            change(reading, said(words(name), on), (now) => {
              return { action: "describe", other_findings: toggled(now.other_findings, name, on) };
            })
          }
        />
      ))}
    </div>
  );
}

function SignedVersions({ reading }: { reading: Reading }) {
  const { signed_reports } = reading.study.state.value;
  if (!signed_reports.length) return null;
  return (
    <>
      <h2>Signed versions</h2>
      <ul aria-label="Signed versions">
        {signed_reports.map(({ number, study_id, signed_by, signed_at, badge, reason }) => (
          <li key={`${study_id} ${number}`}>
            <a href={`/v1/studies/${study_id}/report.pdf?signed=${number}`} target="_blank" rel="noopener">
              {number ? `Amendment ${number}` : "First report"}
            </a>
            : {badge}, by {signed_by}, {new Date(signed_at).toLocaleString()}. {reason}
          </li>
        ))}
      </ul>
    </>
  );
}

export function Exam({ reading, choices }: Props) {
  const { study } = reading;
  const state = study.state.value;
  const { report } = state;
  const guidelines = (choices?.guidelines ?? []).map(({ name, title }) => [name, title] as const);
  return (
    <>
      <h2>Report</h2>
      <Comment reading={reading} />
      <fieldset disabled={!study.mayEdit} aria-label="The exam as a whole">
        <div class="guideline">
          <SavedSelect
            label="Guideline"
            value={state.guideline}
            options={guidelines}
            onSave={(guideline) => change(reading, "Guideline changed", () => ({ action: "guideline", guideline }))}
          />
          <Override reading={reading} choices={choices} />
        </div>
        <p class="faint">{report.rule}</p>
        <Flags reading={reading} />
      </fieldset>
      {study.mayEdit && state.result.flags.includes("suspected_infection") && reading.nodules.length > 0 && (
        <Button onClick={() => askInfection(reading)}>Which nodules infection explains</Button>
      )}
      <SignedVersions reading={reading} />
      <h2>Technique and comparison</h2>
      {[report.technique, report.comparison, ...report.notes].map((line) => (
        <p key={line}>{line}</p>
      ))}
    </>
  );
}
