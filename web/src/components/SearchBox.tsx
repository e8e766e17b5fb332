import { useEffect, useRef } from "preact/hooks";

const PAUSE_MS = 200;
const LONGEST = 200;

interface Props {
  initial: string;
  placeholder: string;
  onSearch: (text: string) => void;
}

/** Searches when the typing pauses. The browser keeps no list of what was typed, since it names patients. */
export function SearchBox({ initial, placeholder, onSearch }: Props) {
  const first = useRef(initial);
  const timer = useRef<number>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  return (
    <input
      type="search"
      class="search"
      aria-label="Search"
      autocomplete="off"
      spellcheck={false}
      maxLength={LONGEST}
      placeholder={placeholder}
      defaultValue={first.current}
      onInput={(event) => {
        clearTimeout(timer.current);
        timer.current = window.setTimeout(onSearch, PAUSE_MS, event.currentTarget.value.trim());
      }}
    />
  );
}
