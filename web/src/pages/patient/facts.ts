// A patient's clinical facts: how each is shown, and how it is read from a form.

import type { Schemas } from "../../api/client";
import { FieldError, type Options, textOf } from "../../components/Form";
import { type Limits, messageOf, parseNumber } from "../../words";

export type Facts = Schemas["NewFacts"];

export type Fact = { name: keyof Facts; label: string } & (
  | { kind: "date" }
  | { kind: "number"; limits: Limits }
  | { kind: "choice" | "yes-no"; options: Options }
);

const UNKNOWN = ["", "Unknown"] as const;
export const YES_NO: Options = [UNKNOWN, ["true", "Yes"], ["false", "No"]];

function choice(name: keyof Facts, label: string, named: Record<string, string>): Fact {
  return { name, label, kind: "choice", options: [UNKNOWN, ...Object.entries(named)] };
}

const yesNo = (name: keyof Facts, label: string): Fact => ({ name, label, kind: "yes-no", options: YES_NO });

const number = (name: keyof Facts, label: string, limits: Limits): Fact => ({ name, label, kind: "number", limits });

export const FACTS: Fact[] = [
  { name: "birth_date", label: "Birth date", kind: "date" },
  number("age", "Age", { min: 1, max: 120, whole: true }),
  choice("sex", "Sex", { F: "Female", M: "Male" }),
  yesNo("family_history", "Family history"),
  choice("smoking", "Smoking", { current: "Current", former: "Former", never: "Never" }),
  number("pack_years", "Pack-years", { min: 0, max: 400 }),
  number("years_quit", "Years since quitting", { min: 0, max: 100 }),
  yesNo("emphysema", "Known emphysema"),
  yesNo("prior_lung_cancer", "Earlier lung cancer"),
  yesNo("known_cancer", "Other cancer"),
  yesNo("immunosuppressed", "Immunosuppressed"),
  yesNo("high_risk", "High risk, clinically"),
  number("height_cm", "Height, cm", { min: 50, max: 275 }),
  number("weight_kg", "Weight, kg", { min: 15, max: 650 }),
];

/** As a control holds it: empty if it is unknown. */
export const textOfFact = ({ name }: Fact, facts: Facts): string => String(facts[name] ?? "");

export function describeFact(fact: Fact, facts: Facts): string {
  const text = textOfFact(fact, facts);
  const option = "options" in fact ? fact.options.find(([value]) => value === text) : undefined;
  return option?.[1] ?? (text || UNKNOWN[1]);
}

/** Null for an empty text. Throws what to tell the user. */
export function parseFact(fact: Fact, text: string): Facts[keyof Facts] {
  if (fact.kind === "number") return parseNumber(text, fact.limits);
  if (!text) return null;
  return fact.kind === "yes-no" ? text === "true" : text;
}

/** Only what the user changed, so that a colleague's entry in another field stays. */
export function changedFacts(data: FormData, before: Facts): Facts {
  const changed = FACTS.filter((fact) => textOf(data, fact.name).trim() !== textOfFact(fact, before));
  const entries = changed.map((fact) => {
    try {
      return [fact.name, parseFact(fact, textOf(data, fact.name))];
    } catch (error) {
      throw new FieldError(fact.name, messageOf(error));
    }
  });
  return Object.fromEntries(entries);
}
