// Counts, shares and times as people read them.

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const percent = (part: number, whole: number): string => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export function duration(seconds: number): string {
  if (seconds < 2 * MINUTE) return `${Math.round(seconds)} s`;
  if (seconds < 2 * HOUR) return `${Math.round(seconds / MINUTE)} min`;
  if (seconds < 2 * DAY) return `${Math.round(seconds / HOUR)} h`;
  return `${Math.round(seconds / DAY)} days`;
}

const twoDigits = (value: number) => String(value).padStart(2, "0");

/** The day in the user's time zone, written as exam dates are: 2026-03-01. */
export const dayOf = (time: Date): string =>
  `${time.getFullYear()}-${twoDigits(time.getMonth() + 1)}-${twoDigits(time.getDate())}`;

export const today = (): string => dayOf(new Date());

/** A time from the API, in the user's time zone: 2026-03-01 14:05. */
export function moment(text: string): string {
  const time = new Date(text);
  return `${dayOf(time)} ${twoDigits(time.getHours())}:${twoDigits(time.getMinutes())}`;
}

function spanOf(days: number): string {
  const months = Math.round(days / 30.44);
  if (days <= 90) return counted(days, "day");
  return months <= 24 ? counted(months, "month") : counted(Math.round(months / 12), "year");
}

/** How far a day is from today: "in 12 days", "today", "4 months ago". */
export function fromToday(day: string, now = today()): string {
  const days = Math.round((Date.parse(day) - Date.parse(now)) / (1000 * DAY));
  if (days === 0) return "today";
  const span = spanOf(Math.abs(days));
  return days > 0 ? `in ${span}` : `${span} ago`;
}

/** The parts that are known, on one line. */
export const joined = (...parts: (string | null | undefined | false)[]): string => parts.filter(Boolean).join(" · ");
