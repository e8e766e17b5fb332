/** A Lung-RADS category, in its colour. */
export function Badge({ category }: { category: string | null | undefined }) {
  return category ? (
    <span class="badge" data-category={category}>
      {category}
    </span>
  ) : null;
}
