import "./table.css";
import type { ComponentChildren } from "preact";

interface Props<Row> {
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  /** Each column's title, and what it shows of a row. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  /** A row's buttons and links, in a last column. */
  actions?: (row: Row) => ComponentChildren;
  /** Where a click beside the row's controls leads. The row must hold a link to it too, for the keyboard. */
  hrefOf?: (row: Row) => string | undefined;
  /** Shown in place of a table without rows. */
  empty?: string;
  class?: string;
}

function follow(event: MouseEvent, href: string | undefined) {
  const isOnControl = (event.target as Element).closest("a, button");
  const isSelecting = getSelection()?.type === "Range";
  if (href && !isOnControl && !isSelecting) location.assign(href);
}

/** On a phone each row becomes a card, with the titles beside the values. */
export function Table<Row>({ rows, keyOf, columns, actions, hrefOf, empty, class: name = "" }: Props<Row>) {
  if (!rows.length) return <p class="faint">{empty}</p>;
  return (
    <table class={`listing ${name}`}>
      <thead>
        <tr>
          {Object.keys(columns).map((title) => (
            <th key={title} scope="col" data-title={title}>
              {title}
            </th>
          ))}
          {actions && (
            <th scope="col">
              <span class="unseen">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)} class={hrefOf?.(row) && "leads"} onClick={(event) => follow(event, hrefOf?.(row))}>
            {Object.entries(columns).map(([title, cell]) => (
              <td key={title} data-title={title}>
                {cell(row)}
              </td>
            ))}
            {actions && (
              <td>
                <div class="row actions">{actions(row)}</div>
              </td>
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
