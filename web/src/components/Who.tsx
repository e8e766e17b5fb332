import { joined } from "../amounts";

export interface Identified {
  patient_name?: string | null;
  patient_id?: string | null;
  accession_number?: string | null;
  file_name?: string | null;
}

export const nameOf = (who: Identified): string =>
  who.patient_name || who.patient_id || who.file_name || "Not identified";

/** A patient in a list: the name, and beneath it what tells namesakes apart. */
export function Who({ who, href }: { who: Identified; href?: string }) {
  const name = nameOf(who);
  const details = [who.patient_id, who.accession_number, who.file_name].filter((detail) => detail !== name);
  return (
    <>
      {href ? <a href={href}>{name}</a> : name}
      <div class="faint">{joined(...details)}</div>
    </>
  );
}
