import { Fragment } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Badge } from "../../../components/Badge";
import { Button } from "../../../components/Button";
import { GrowthChart } from "../../../components/GrowthChart";
import { addNodule, decide, rejectCandidate } from "../edits";
import type { Reading } from "../reading";
import type { Drafted, Nodule } from "../study";
import { imageNumberAt } from "../viewer/voxels";
import { Corrections } from "./Corrections";
import { type Choices, Override } from "./judgements";

interface Props {
  reading: Reading;
  choices: Choices | undefined;
}

const isAccepted = (nodule: Nodule) => nodule.corrected.includes("accepted");

function NoduleCard({
  reading,
  choices,
  nodule,
  text,
}: Props & { nodule: Nodule; text: Drafted["report"]["nodules"][number] }) {
  const { study } = reading;
  const { date } = study.result.exam;
  return (
    <div class="details">
      <p>{text.size}</p>
      {text.change && <b>{text.change}</b>}
      <p class="faint">{text.rule}</p>
      {study.mayEdit && (
        <div class="row">
          <Button title="y" aria-pressed={isAccepted(nodule)} onClick={() => decide(reading, nodule, "accept")}>
            Accept
          </Button>
          <Button title="x" onClick={() => decide(reading, nodule, "reject")}>
            Reject
          </Button>
          <Override {...{ reading, choices, nodule }} />
        </div>
      )}
      <Corrections reading={reading} nodule={nodule} />
      <p>{text.description}</p>
      {text.notes.map((note) => (
        <p key={note} class="faint">
          {note}
        </p>
      ))}
      {nodule.history.length > 0 && date && <GrowthChart measurements={[...nodule.history, { ...nodule, date }]} />}
      <details open>
        <summary>What the models see</summary>
        <dl>
          {text.attributes.map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ))}
        </dl>
      </details>
    </div>
  );
}

function Candidates({ reading }: { reading: Reading }) {
  const { study, candidate: chosen } = reading;
  const numbering = reading.viewer.value?.scan.scene.numbering;
  return study.result.near_misses.map((candidate) => {
    const { center_mm, score } = candidate;
    const image = numbering && imageNumberAt(numbering, center_mm);
    return (
      <li key={`${center_mm}`} class="row" data-chosen={candidate === chosen}>
        <Button class="line" aria-pressed={candidate === chosen} onClick={() => reading.showCandidate(center_mm)}>
          Score {score.toFixed(2)}, {image == null ? `z ${center_mm[2].toFixed(0)} mm` : `image ${image}`}
        </Button>
        {study.mayEdit && <Button onClick={() => addNodule(reading, center_mm)}>Add</Button>}
        {study.mayEdit && <Button onClick={() => rejectCandidate(reading, center_mm)}>Dismiss</Button>}
      </li>
    );
  });
}

function Rejected({ reading }: { reading: Reading }) {
  const { study, chosen } = reading;
  return study.result.rejected.map((nodule) => (
    <li key={study.identities.keyOf(nodule)} class="row">
      <Button class="line" aria-pressed={nodule === chosen} onClick={() => reading.show(nodule)}>
        {nodule.number}. {nodule.mean_mm.toFixed(1)} mm, {nodule.lobe}
      </Button>
      {study.mayEdit && <Button onClick={() => decide(reading, nodule, "accept")}>Restore</Button>}
    </li>
  ));
}

export function Nodules({ reading, choices }: Props) {
  const { study, current, candidate } = reading;
  const { report } = study.state.value;
  const texts = new Map(report.nodules.map((text) => [text.number, text]));
  const text = current && texts.get(current.number);
  const key = current && study.identities.keyOf(current);

  const root = useRef<HTMLDivElement>(null);
  const choice = `${key} ${candidate?.center_mm}`;
  const first = useRef(choice);
  useEffect(() => {
    // The cautions above come first when a study opens.
    if (first.current === choice) return;
    first.current = "";
    root.current?.querySelector(".listed [aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
    root.current?.querySelector("[data-chosen=true]")?.scrollIntoView({ block: "nearest" });
  }, [choice]);

  return (
    <div ref={root}>
      <ul class="lines listed" aria-label="Listed nodules">
        {reading.nodules.map((nodule) => (
          <li key={study.identities.keyOf(nodule)}>
            <Button class="line" aria-pressed={nodule === current} onClick={() => reading.show(nodule)}>
              <Badge category={texts.get(nodule.number)?.category} />
              <span class="grow">
                {nodule.number}. {texts.get(nodule.number)?.title}
              </span>
              {isAccepted(nodule) && <span title="Accepted">✓</span>}
              {nodule.image_number !== null && <span class="faint nowrap">im. {nodule.image_number}</span>}
            </Button>
          </li>
        ))}
      </ul>
      {!reading.nodules.length && <p>{report.summary}</p>}
      {current && text && <NoduleCard key={key} {...{ reading, choices, text }} nodule={current} />}
      {study.result.near_misses.length > 0 && <h2>Candidates under the threshold</h2>}
      <ul class="lines" aria-label="Candidates">
        <Candidates reading={reading} />
      </ul>
      {study.result.rejected.length > 0 && <h2>Rejected</h2>}
      <ul class="lines" aria-label="Rejected">
        <Rejected reading={reading} />
      </ul>
    </div>
  );
}
