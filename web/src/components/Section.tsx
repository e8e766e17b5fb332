import "./section.css";
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Props {
  title: string;
  /** Buttons and links, beside the title. */
  tools?: ComponentChildren;
  /** Whether it needs someone to act. */
  alarming?: boolean;
  children: ComponentChildren;
}

export function Section({ title, tools, alarming, children }: Props) {
  const id = useId();
  return (
    <section class={alarming ? "card section alarming" : "card section"} aria-labelledby={id}>
      <div class="row titled">
        <h2 id={id}>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

/** A page's title, with its controls. */
export function Heading({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="row titled">
      <h1>{title}</h1>
      {children}
    </div>
  );
}
