import { joined } from "../../amounts";
import type { Schemas } from "../../api/client";
import { Badge } from "../../components/Badge";
import { GrowthChart } from "../../components/GrowthChart";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { hrefOf } from "../../shell/router";
import type { Part } from "./record";

type Point = Schemas["TrackPoint"];

const TYPES: Record<NonNullable<Point["type"]>, string> = {
  solid: "Solid",
  part_solid: "Part-solid",
  non_solid: "Non-solid",
};

function When({ point: { date, study_id, signed } }: { point: Point }) {
  const day = date ?? "Unknown date";
  return (
    <span class="nowrap">
      {study_id ? <a href={hrefOf("study", study_id)}>{day}</a> : day} {!signed && <span class="tag">draft</span>}
    </span>
  );
}

function Nodule({ number, lobe, present, measurements }: Schemas["Track"]) {
  const dated = measurements.flatMap(({ date, ...sizes }) => (date ? [{ date, ...sizes }] : []));
  return (
    <Section title={joined(`Nodule ${number}`, lobe, !present && "not in the latest exam")}>
      <div class="row track">
        {dated.length > 1 && <GrowthChart measurements={dated} />}
        <Table
          rows={measurements}
          keyOf={(point) => `${point.study_id}`}
          columns={{
            Exam: (point) => <When point={point} />,
            Mean: ({ mean_mm }) => `${mean_mm.toFixed(1)} mm`,
            Volume: ({ volume_mm3 }) => `${Math.round(volume_mm3)} mm³`,
            Type: ({ type, solid_mm }) =>
              type && joined(TYPES[type], type === "part_solid" && `core ${solid_mm?.toFixed(1)} mm`),
            Category: ({ category }) => <Badge category={category} />,
          }}
        />
      </div>
    </Section>
  );
}

export function Nodules({ record }: Part) {
  if (!record.tracks.length) return null;
  return (
    <div class="columns">
      {record.tracks.map((track) => (
        <Nodule key={`${track.number} ${track.measurements[0]?.study_id}`} {...track} />
      ))}
    </div>
  );
}
