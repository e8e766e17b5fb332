import { duration } from "../../amounts";
import { api, call, type Schemas } from "../../api/client";
import { useQuery } from "../../api/query";
import { BarChart } from "../../components/BarChart";
import { Loaded } from "../../components/Loaded";
import { Section } from "../../components/Section";

const CATEGORIES = ["0", "1", "2", "3", "4A", "4B", "4X"];
const MONTHS_SHOWN = 6;

const wholePercent = (share: number) => `${Math.round(100 * share)}%`;

function Charts({ categories, months }: Schemas["Statistics"]) {
  const byMonth = (value: (month: Schemas["Month"]) => number) =>
    months.slice(-MONTHS_SHOWN).map((month) => [month.month, value(month)] as const);
  return (
    <div class="columns">
      <Section title="All signed reports, by category">
        <BarChart bars={CATEGORIES.map((category) => [category, categories[category] ?? 0])} />
      </Section>
      <Section title="Upload to signature, median">
        <BarChart bars={byMonth((month) => month.median_hours_to_sign)} format={(hours) => duration(3600 * hours)} />
      </Section>
      <Section title="Drafts that the reader edited">
        <BarChart bars={byMonth((month) => month.edited / month.signed)} format={wholePercent} />
      </Section>
      <Section title="Drafts whose category changed">
        <BarChart bars={byMonth((month) => month.category_changed / month.signed)} format={wholePercent} />
      </Section>
    </div>
  );
}

/** How the drafts serve their readers, by the month of signing. */
export function ReadingFigures() {
  const statistics = useQuery(() => call(api.GET("/v1/statistics")), []);
  return <Loaded query={statistics}>{(data) => data.months.length > 0 && <Charts {...data} />}</Loaded>;
}
