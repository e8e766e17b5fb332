// The rest of the chest: what the software measured or proposes, and what only the reader assesses.

import type { Schemas } from "../../../api/client";
import { Button } from "../../../components/Button";
import type { Options } from "../../../components/Form";
import { SavedCheck, SavedNumber, SavedSelect, SavedText } from "../../../components/SavedFields";
import { capitalised, sentence } from "../../../words";
import { change, removeCalcium } from "../edits";
import type { Reading } from "../reading";
import type { Edit } from "../study";
import { WINDOWS } from "../viewer/state";
import { imageNumberAt } from "../viewer/voxels";

type Kind = Schemas["KindChoice"];
type Finding = Schemas["ChestFinding"];
type Assessment = Omit<Extract<Edit, { action: "assess" }>, "action" | "kind">;

interface Props {
  reading: Reading;
  kind: Kind;
  finding: Finding;
}

const assess = (reading: Reading, kind: Kind, what: string, fields: Assessment) =>
  change(reading, `${kind.title}: ${what}`, () => ({ action: "assess", kind: kind.name, ...fields }));

function Emphysema({ reading, kind, finding }: Props) {
  const { study } = reading;
  if (finding.value === null) return null;
  const lobes = Object.entries(finding.lobes).map(([lobe, { laa_950 }]) => `${lobe} ${laa_950.toFixed(1)}`);
  const isOffered = finding.source === "measured" && study.result.patient.emphysema === null;
  return (
    <>
      <p>
        {finding.value.toFixed(1)} % of the lung below −950 HU. <span class="faint">{lobes.join(" · ")}</span>
      </p>
      {isOffered && study.mayEdit && (
        <Button onClick={() => assess(reading, kind, "measurement accepted", { grade: finding.grade })}>
          Agree, and use it for the risk
        </Button>
      )}
    </>
  );
}

function Calcium({ reading, finding }: Props) {
  const { mayEdit } = reading.study;
  const viewer = reading.viewer.value;
  if (finding.smoothing_mm === null) return null;
  const total = Math.round(finding.lesions.reduce((sum, { agatston }) => sum + agatston, 0));
  const isAccepted = finding.value !== null;
  const accept = () => change(reading, "Calcium score accepted", () => ({ action: "accept_calcium" }));

  function show({ center_mm }: Schemas["CalciumLesion"]) {
    if (!viewer) return;
    reading.section.value = "chest";
    viewer.window.value = WINDOWS["Soft tissue"];
    viewer.zoomTo(center_mm);
  }

  return (
    <>
      <p>
        {isAccepted ? "Agatston score" : "Proposed Agatston score"} <b>{total}</b>.{" "}
        <span class="faint">Not validated.</span>
      </p>
      <ul class="lines" aria-label="Calcium lesions">
        {finding.lesions.map((lesion) => {
          const image = viewer && imageNumberAt(viewer.scan.scene.numbering, lesion.center_mm);
          return (
            <li key={lesion.number} class="row">
              <Button class="line" onClick={() => show(lesion)}>
                Ca {lesion.number}: score {Math.round(lesion.agatston)}, peak {lesion.peak_hu} HU
                {image != null && `, image ${image}`}
              </Button>
              {mayEdit && <Button onClick={() => removeCalcium(reading, lesion.number)}>Remove</Button>}
            </li>
          );
        })}
      </ul>
      {mayEdit && (
        <div class="row">
          {!isAccepted && <Button onClick={accept}>Accept the score</Button>}
          <Button onClick={() => viewer?.use("calcium")}>Add by a click</Button>
        </div>
      )}
    </>
  );
}

const MEASURED: Record<string, typeof Calcium> = { emphysema: Emphysema, coronary_calcium: Calcium };

function Abnormal({ reading, kind, finding }: Props) {
  const { quantity } = kind;
  const advice = kind.grades.find(({ name }) => name === finding.grade)?.advice;
  return (
    <fieldset disabled={!reading.study.mayEdit}>
      <div class="particulars">
        {quantity && (
          <SavedNumber
            label={`${capitalised(quantity.words)}, ${quantity.unit}`}
            value={finding.value}
            limits={quantity}
            onSave={(value) => assess(reading, kind, `${quantity.words} ${value ?? "cleared"}`, { value })}
          />
        )}
        <SavedText label="Note" value={finding.note} onSave={(note) => assess(reading, kind, "note", { note })} />
      </div>
      <SavedCheck
        label="Significant (S)"
        value={finding.significant}
        onSave={(significant) =>
          assess(reading, kind, significant ? "significant" : "not significant", { significant })
        }
      />
      {advice && <p class="faint">{advice}</p>}
    </fieldset>
  );
}

function KindForm({ reading, kind }: Omit<Props, "finding">) {
  const finding = reading.study.result.chest_findings.find((each) => each.kind === kind.name);
  const grade = finding?.grade ?? "";
  const grades: Options = kind.grades.map(({ name, words }) => [name, capitalised(words)]);
  const unread = kind.name === "emphysema" && finding?.value != null ? "As measured" : "Not assessed";
  const Measured = MEASURED[kind.name];
  const save = (to: string) =>
    assess(reading, kind, kind.grades.find(({ name }) => name === to)?.words ?? unread.toLowerCase(), {
      grade: to || null,
    });
  return (
    <fieldset class="kind" aria-label={`${kind.title} finding`}>
      <SavedSelect
        disabled={!reading.study.mayEdit}
        label={kind.title}
        value={grade}
        options={[["", unread], ...grades]}
        onSave={save}
      />
      {finding?.not_measured && <p class="faint">{sentence(`not measured: ${finding.not_measured}`)}</p>}
      {finding && Measured && <Measured {...{ reading, kind, finding }} />}
      {finding && grade && grade !== kind.grades[0]?.name && <Abnormal {...{ reading, kind, finding }} />}
    </fieldset>
  );
}

export function Chest({ reading, kinds }: { reading: Reading; kinds: Kind[] }) {
  const { study } = reading;
  const isRead = ({ name }: Kind) => study.result.chest_findings.some(({ kind, grade }) => kind === name && grade);
  const byEye = kinds.filter(({ measured }) => !measured);
  const form = (kind: Kind) => <KindForm key={kind.name} reading={reading} kind={kind} />;
  return (
    <>
      <h2>Measured</h2>
      {kinds.filter(({ measured }) => measured).map(form)}
      <div class="row heading">
        <h2 class="grow">By eye</h2>
        {study.mayEdit && !byEye.every(isRead) && (
          <Button onClick={() => change(reading, "The rest is normal", () => ({ action: "rest_normal" }))}>
            The rest is normal
          </Button>
        )}
      </div>
      {byEye.map(form)}
    </>
  );
}
