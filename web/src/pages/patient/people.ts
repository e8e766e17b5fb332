import { joined } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";

export type Person = Schemas["PatientSummary"];

const SEXES = { F: "female", M: "male" };

export const nameOfPerson = (person: Person): string => person.name || person.patient_id || "Not identified";

/** What tells two people of one name apart. */
export function describePerson(person: Person & { patient_ids?: string[] }): string {
  const ids = person.patient_ids?.join(", ") ?? person.patient_id;
  return joined(ids && `ID ${ids}`, person.birth_date && `born ${person.birth_date}`, person.sex && SEXES[person.sex]);
}

export const introduce = (person: Person): string => joined(nameOfPerson(person), describePerson(person));

export const searchPatients = async (search: string): Promise<Person[]> =>
  search ? call(api.POST("/v1/patients/search", { body: { search } })) : [];
