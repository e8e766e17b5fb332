// The form for one nodule.

import { ask } from "../../../components/dialogs";
import { FieldError, Input, type Options, textOf } from "../../../components/Form";
import { SavedCheck, SavedNumber, SavedSelect } from "../../../components/SavedFields";
import { messageOf, parseNumber } from "../../../words";
import { type Correction, changeNodule, correct, type Flag, setFlag } from "../edits";
import type { Reading } from "../reading";
import type { Nodule } from "../study";

type NoduleType = NonNullable<Nodule["type"]>;
type Lobe = NonNullable<Nodule["lobe"]>;

const SIZE_MM = { min: 0.5, max: 300 };
const TYPES: Options<NoduleType> = [
  ["solid", "Solid"],
  ["part_solid", "Part-solid"],
  ["non_solid", "Non-solid"],
];
const FORMS: Options<Nodule["form"]> = [
  ["nodule", "Lung nodule"],
  ["airway", "Airway nodule"],
  ["cyst", "Cyst"],
];
const LOBES: Options<Lobe> = (["RUL", "RML", "RLL", "LUL", "LLL"] as const).map((lobe) => [lobe, lobe]);
// Of each of the next three groups, a nodule has one flag at most.
const CONTENTS: Options<Flag> = [
  ["calc_complete", "Calcium, complete"],
  ["calc_central", "Calcium, central"],
  ["calc_popcorn", "Calcium, popcorn"],
  ["calc_concentric", "Calcium, concentric"],
  ["fat", "Fat"],
  ["calc_eccentric", "Calcium, eccentric"],
];
const NODE_PLACES: Options<Flag> = [
  ["perifissural", "On a fissure"],
  ["costal_pleural", "On the costal pleura"],
  ["mediastinal_pleural", "On the mediastinum"],
  ["diaphragmatic_pleural", "On the diaphragm"],
];
const AIRWAY_LEVELS: Options<Flag> = [
  ["segmental_or_proximal", "Segmental or central"],
  ["subsegmental", "Subsegmental"],
];
const CYST_SIGNS: Options<Flag> = [
  ["thick_wall", "Thick wall"],
  ["multilocular", "Multilocular"],
  ["became_multilocular", "Turned multilocular"],
  ["cystic_part_growing", "Air space growing"],
  ["wall_growing", "Wall thickening"],
  ["more_loculation_or_opacity", "More locules or opacity"],
];
const SIGNS: Options<Flag> = [
  ["suspicious_features", "Signs of cancer (4X)"],
  ["slow_growth", "Slow growth"],
  ["cavitary", "Cavitary"],
  ["proven_benign", "Proven benign"],
];
const NEW = "new";
const UNLISTED = "unlisted";

const labelOf = (options: Options, value: string) => options.find(([each]) => each === value)?.[1].toLowerCase();
const isIn = (group: Options, flag: Flag) => group.some(([each]) => each === flag);

interface Props {
  reading: Reading;
  nodule: Nodule;
}

/** A cyst is scored by its signs, so it starts with the usual one. */
function withForm(form: Nodule["form"], { flags }: Nodule): Correction {
  const lacksSign = form === "cyst" && !flags.some((flag) => isIn(CYST_SIGNS, flag));
  return lacksSign ? { form, flags: [...flags, "thick_wall"] } : { form };
}

function askForCore(reading: Reading, key: number, { mean_mm }: Nodule) {
  function onConfirm(data: FormData) {
    let solid_mm: number | null;
    try {
      solid_mm = parseNumber(textOf(data, "solid_mm"), { ...SIZE_MM, max: mean_mm });
    } catch (error) {
      throw new FieldError("solid_mm", messageOf(error));
    }
    return correct(reading, key, `part-solid, core ${solid_mm} mm`, () => ({ type: "part_solid", solid_mm }));
  }
  const body = <Input label="Mean diameter of the solid core, mm" name="solid_mm" inputMode="decimal" required />;
  return ask({ title: "Part-solid nodule", body, confirm: "Save", onConfirm });
}

function Match({ reading, nodule }: Props) {
  const earlier = reading.study.result.comparison?.nodules;
  if (!earlier) return null;
  const key = reading.study.identities.keyOf(nodule);
  const matched = earlier.find(({ track_uid }) => track_uid === nodule.track_uid);
  const value = matched ? String(matched.number) : nodule.change === "new" ? NEW : UNLISTED;
  const options: Options = [
    ...(value === UNLISTED
      ? [[UNLISTED, nodule.history.length ? "There, not reported" : "Not in its view"] as const]
      : []),
    [NEW, "Absent: new"],
    ...earlier.map(
      (old) => [`${old.number}`, `No. ${old.number}: ${old.history.at(-1)?.mean_mm} mm, ${old.lobe}`] as const,
    ),
  ];
  async function save(to: string) {
    if (to === UNLISTED) return;
    await changeNodule(reading, key, to === NEW ? "new" : `matched with no. ${to} of the prior`, ({ number }) => {
      return { action: "match", nodule: number, earlier: to === NEW ? null : Number(to) };
    });
  }
  return <SavedSelect label="In the prior" value={value} options={options} onSave={save} />;
}

export function Corrections({ reading, nodule }: Props) {
  const key = reading.study.identities.keyOf(nodule);
  const { form, flags } = nodule;

  function size(label: string, name: "long_mm" | "short_mm" | "solid_mm", words: string) {
    function save(mm: number | null) {
      if (mm === null) throw new Error("a size cannot be left empty");
      return correct(reading, key, `${words} ${mm} mm`, () => ({ [name]: mm }));
    }
    return <SavedNumber key={name} label={label} value={nodule[name]} digits={1} limits={SIZE_MM} onSave={save} />;
  }

  function oneOf(label: string, group: Options<Flag>, none?: string, implied: Flag[] = []) {
    const save = (chosen: Flag | "") =>
      correct(reading, key, labelOf(group, chosen) ?? `no ${label.toLowerCase()}`, (now) => {
        const others = now.flags.filter((flag) => !isIn(group, flag) && !implied.includes(flag));
        return { flags: chosen ? [...others, chosen, ...implied] : others };
      });
    const options: Options<Flag | ""> = none ? [["", none], ...group] : group;
    const value = flags.find((flag) => isIn(group, flag)) ?? "";
    return <SavedSelect key={label} label={label} value={value} options={options} onSave={save} />;
  }

  function setType(type: NoduleType) {
    const hasCore = nodule.core_mm > 0 && nodule.core_mm < nodule.mean_mm;
    if (type === "part_solid" && !hasCore) return askForCore(reading, key, nodule);
    return correct(reading, key, `${labelOf(TYPES, type)}`, () => ({ type }));
  }

  const isOverruled = nodule.measured_flags.length > 0 || flags.includes("content_overruled");
  const signs: Options<Flag> = [
    ...(form === "cyst" ? CYST_SIGNS : []),
    ...SIGNS,
    ...(isOverruled ? [["content_overruled", "Not all fat or calcium"] as const] : []),
    ...(nodule.history.length ? [["no_growth", "No growth"] as const] : []),
  ];
  return (
    <fieldset disabled={!reading.study.mayEdit} aria-label={`Nodule ${nodule.number}`}>
      <div class="fields">
        {size("Long, mm", "long_mm", "long axis")}
        {size("Short, mm", "short_mm", "short axis")}
        {form === "nodule" && (
          <SavedSelect label="Type" value={nodule.type ?? "solid"} options={TYPES} onSave={setType} />
        )}
        {form === "nodule" && nodule.type === "part_solid" && size("Core, mm", "solid_mm", "core")}
        <SavedSelect
          label="Lobe"
          value={nodule.lobe ?? "RUL"}
          options={LOBES}
          onSave={(lobe) => correct(reading, key, `in the ${lobe}`, () => ({ lobe }))}
        />
        <SavedSelect
          label="Finding"
          value={form}
          options={FORMS}
          onSave={(to) => correct(reading, key, `${labelOf(FORMS, to)}`, (now) => withForm(to, now))}
        />
        {form === "airway" && oneOf("Level", AIRWAY_LEVELS)}
        {form === "nodule" && oneOf("Calcium or fat", CONTENTS, "None")}
        {form === "nodule" && oneOf("Lymph node", NODE_PLACES, "No", ["benign_shape"])}
        <Match reading={reading} nodule={nodule} />
      </div>
      <div class="checks">
        {signs.map(([flag, label]) => (
          <SavedCheck
            key={flag}
            label={label}
            value={flags.includes(flag)}
            onSave={(on) => setFlag(reading, key, `“${label}” ${on ? "set" : "cleared"}`, flag, on)}
          />
        ))}
      </div>
    </fieldset>
  );
}
