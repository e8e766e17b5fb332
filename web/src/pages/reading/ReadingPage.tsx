export function ReadingPage({ id }: { id: string }) {
  return (
    <div class="sheet">
      <h1>Reading</h1>
      <a href={`/v1/studies/${encodeURIComponent(id)}/report.pdf`}>PDF</a>
    </div>
  );
}
