// The words for outcomes and contacts. Their types come from the API, so none can be missing here.

import { joined } from "../../amounts";
import type { Schemas } from "../../api/client";
import type { Options } from "../../components/Form";

type FollowUp = Omit<Schemas["NewOutcome"], "outcome" | "on" | "study_id">;
type Words<Field extends keyof FollowUp> = Record<NonNullable<FollowUp[Field]> & string, string>;

export const OUTCOMES: Record<Schemas["OutcomeKind"], string> = {
  benign: "Benign",
  lung_cancer: "Lung cancer",
  other_cancer: "Other cancer",
  inconclusive: "Inconclusive",
  left_programme: "Left the programme",
  died: "Died",
};

export const PROCEDURES: Words<"procedure"> = {
  low_dose_ct: "Low-dose CT",
  chest_ct: "Chest CT",
  pet_ct: "PET/CT",
  bronchoscopy: "Bronchoscopy",
  biopsy: "Biopsy",
  resection: "Resection",
  other: "Other procedure",
};

export const METHODS: Words<"method"> = {
  percutaneous: "Percutaneous",
  bronchoscopic: "Bronchoscopic",
  surgical: "Surgical",
  other: "Other method",
};

export const STAGE_KINDS: Words<"stage_kind"> = { clinical: "Clinical", pathological: "Pathological" };

export const CONTACTS: Record<Schemas["ContactKind"], string> = {
  letter: "Letter",
  phone: "Phone call",
  visit: "Visit",
  message: "Message",
};

/** With an empty choice first, so that nothing is entered unless someone chooses it. */
export const optionsOf = (names: Record<string, string>, blank = "Unknown"): Options => [
  ["", blank],
  ...Object.entries(names),
];

/** "Biopsy · Percutaneous · Adenocarcinoma · Pathological stage IA2 (T1b N0 M0, AJCC 8)". */
export function describeFollowUp(followUp: FollowUp): string {
  const { procedure, method, site, tissue_diagnosis, histology, stage_kind, stage, t, n, m, ajcc_edition } = followUp;
  const tnm = [[t, n, m].filter(Boolean).join(" "), ajcc_edition && `AJCC ${ajcc_edition}`].filter(Boolean).join(", ");
  const staging = [stage_kind ? `${STAGE_KINDS[stage_kind]} stage` : "Stage", stage, tnm && `(${tnm})`].filter(Boolean);
  return joined(
    procedure && PROCEDURES[procedure],
    method && METHODS[method],
    site,
    tissue_diagnosis,
    histology,
    staging.length > 1 && staging.join(" "),
  );
}
