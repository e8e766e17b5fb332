import type { Schemas } from "../api/client";

/** The Lung-RADS category whose colour each urgency takes. */
const COLOURS: Record<Schemas["Urgency"], string> = {
  none: "1",
  routine: "2",
  surveillance: "3",
  incomplete: "0",
  suspicious: "4A",
  workup: "4B",
};

interface Props {
  badge?: string | null;
  urgency?: Schemas["Urgency"] | null;
}

/** An exam's result under any guideline: "4A", or "CT in 6 to 12 months". */
export function Verdict({ badge, urgency }: Props) {
  return badge ? (
    <span class={badge.includes(" ") ? "badge worded" : "badge"} data-category={urgency && COLOURS[urgency]}>
      {badge}
    </span>
  ) : null;
}
