import "./section.css";

const TALLEST_REM = 5.5;

interface Props {
  bars: (readonly [name: string, value: number])[];
  format?: (value: number) => string;
}

/** Every value is written on its bar, as text. */
export function BarChart({ bars, format = String }: Props) {
  const largest = Math.max(...bars.map(([, value]) => value)) || 1;
  return (
    <ul class="bars">
      {bars.map(([name, value]) => (
        <li key={name}>
          <span>{format(value)}</span>
          <span class="column" style={{ height: `${(TALLEST_REM * value) / largest}rem` }} />
          <span class="faint nowrap">{name}</span>
        </li>
      ))}
    </ul>
  );
}
