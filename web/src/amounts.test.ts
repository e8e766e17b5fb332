import { expect, test } from "vitest";
import { counted, duration, fromToday, moment, percent } from "./amounts";

test("a share of nothing is not zero", () => {
  expect([percent(0, 0), percent(0, 7), percent(1, 3)]).toEqual(["–", "0.0%", "33.3%"]);
});

test("counts and spans take the fitting word", () => {
  expect([counted(1, "study", "studies"), counted(1200, "row")]).toEqual(["1 study", "1,200 rows"]);
  expect([119, 120, 7200, 3 * 86400].map(duration)).toEqual(["119 s", "2 min", "2 h", "3 days"]);
});

test.each([
  ["2026-03-28", "today"],
  ["2026-03-30", "in 2 days"],
  ["2026-03-27", "1 day ago"],
  ["2027-03-28", "in 12 months"],
  ["2021-03-01", "5 years ago"],
])("%s is %s", (day, said) => {
  expect(fromToday(day, "2026-03-28")).toBe(said);
});

test("a time is shown in the user's own zone", () => {
  expect(moment(new Date(2026, 0, 2, 23, 5).toISOString())).toBe("2026-01-02 23:05");
});
