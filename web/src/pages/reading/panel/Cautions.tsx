import type { Schemas } from "../../../api/client";
import { Button } from "../../../components/Button";
import { setFlag } from "../edits";
import type { Reading } from "../reading";
import { askInfection } from "./judgements";

/** What one click can do about a caution. */
function Remedy({ reading, caution }: { reading: Reading; caution: Schemas["Caution"] }) {
  const { study } = reading;
  const nodule = study.result.nodules.find(({ number }) => number === caution.nodule);
  const key = nodule ? study.identities.keyOf(nodule) : 0;
  const remedies: Partial<Record<typeof caution.code, [string, () => unknown]>> = {
    measured_benign: ["Take back", () => setFlag(reading, key, "fat or calcium taken back", "content_overruled", true)],
    suspicious_features: ["Score 4X", () => setFlag(reading, key, "signs of cancer", "suspicious_features", true)],
    possible_infection: ["Score as infection", () => askInfection(reading)],
  };
  const remedy = study.mayEdit ? remedies[caution.code] : undefined;
  return (
    <>
      {nodule && <Button onClick={() => reading.show(nodule)}>Show</Button>}{" "}
      {remedy && <Button onClick={remedy[1]}>{remedy[0]}</Button>}
    </>
  );
}

/** Whatever should make the reader doubt the category. */
export function Cautions({ reading }: { reading: Reading }) {
  const state = reading.study.state.value;
  const { cautions } = state.result;
  const others = state.report.warnings.filter((line) => !cautions.some(({ text }) => line.includes(text)));
  if (!others.length && !cautions.length) return null;
  return (
    <ul class="cautions" aria-label="Cautions">
      {others.map((line) => (
        <li key={line}>{line}</li>
      ))}
      {cautions.map((caution) => (
        <li key={caution.text}>
          {caution.text} {state.status !== "signed" && caution.prompt} <Remedy reading={reading} caution={caution} />
        </li>
      ))}
    </ul>
  );
}
