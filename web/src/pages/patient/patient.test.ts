import { expect, test } from "vitest";
import { describeFollowUp } from "./entries";
import { changedFacts, FACTS, type Facts, textOfFact } from "./facts";
import { standingOf } from "./standing";

const BEFORE: Facts = { sex: "F", family_history: true, pack_years: 30, height_cm: 170 };

function formWith(typed: Record<string, string>): FormData {
  const data = new FormData();
  for (const fact of FACTS) data.set(fact.name, typed[fact.name] ?? textOfFact(fact, BEFORE));
  return data;
}

test("a form sends only what was changed, and an emptied fact becomes unknown, not no", () => {
  expect(changedFacts(formWith({}), BEFORE)).toEqual({});
  const typed = { family_history: "", emphysema: "false", pack_years: " 42,5 ", height_cm: "", years_quit: "0" };
  expect(changedFacts(formWith(typed), BEFORE)).toEqual({
    family_history: null,
    emphysema: false,
    pack_years: 42.5,
    height_cm: null,
    years_quit: 0,
  });
});

test("a bad number names its field", () => {
  const expected = { field: "height_cm", message: "Enter a number from 50 to 275." };
  expect(() => changedFacts(formWith({ height_cm: "1.70" }), BEFORE)).toThrow(expect.objectContaining(expected));
});

test("an outcome's details read as one line", () => {
  expect(describeFollowUp({})).toBe("");
  expect(describeFollowUp({ stage: "0" })).toBe("Stage 0");
  const staged = { stage_kind: "pathological", stage: "IA2", t: "T1b", n: "N0", m: "M0", ajcc_edition: 8 } as const;
  expect(describeFollowUp({ procedure: "resection", histology: "Adenocarcinoma", ...staged })).toBe(
    "Resection · Adenocarcinoma · Pathological stage IA2 (T1b N0 M0, AJCC 8)",
  );
});

const SCHEDULED = {
  state: "scheduled",
  due_date: "2026-03-01",
  optional: false,
  outcome: null,
  outcome_date: null,
  acknowledged_by: null,
} as const;

test("a scan is overdue from the day after its date, unless it was a choice or the recalls have ended", () => {
  expect(standingOf(SCHEDULED, "2026-03-01")).toEqual({ text: "The next scan is due on 2026-03-01, today." });
  expect(standingOf(SCHEDULED, "2026-03-02").isPressing).toBe(true);
  expect(standingOf({ ...SCHEDULED, optional: true }, "2026-03-02").isPressing).toBeUndefined();
  const died = { ...SCHEDULED, state: "closed", outcome: "died", outcome_date: "2026-01-05" } as const;
  expect(standingOf(died, "2026-03-02")).toEqual({ text: "No longer recalled: Died, 2026-01-05." });
});
