"""The report as JSON, text, HTML and PDF."""

import base64
from pathlib import Path

from lungscreen.nodules.imagery import Imagery
from lungscreen.records import Result
from lungscreen.reporting.content import report_content
from lungscreen.reporting.pictures import draw_pictures
from lungscreen.reporting.prior_images import PriorImages
from lungscreen.reporting.templating import fill_template, is_replaced, typeset

TEXT_FILES = ("report.txt", "report.html")
PDF_TEMPLATE = "report.typ"


def render(
    result: Result, imagery: Imagery, templates: Path | None = None, prior: PriorImages | None = None
) -> dict[str, bytes]:
    """Each file's bytes by its name. Without `prior`, a follow-up has the earlier sizes but no earlier pictures."""
    report = report_content(result)
    context: dict[str, object] = {"report": report.model_dump(mode="json")}
    # A site's template may ask for more than ours do, which is slow to make for hundreds of nodules.
    has_own = any(is_replaced(name, templates) for name in (*TEXT_FILES, PDF_TEMPLATE))
    if has_own:
        context["result"] = result.model_dump(mode="json")
    pictures = draw_pictures(result, report, imagery, prior, of_every_nodule=has_own)
    embedded = {name: f"data:image/png;base64,{base64.b64encode(data).decode()}" for name, data in pictures.items()}
    files = {name: fill_template(name, {**context, "pictures": embedded}, templates).encode() for name in TEXT_FILES}
    files["report.pdf"] = typeset(PDF_TEMPLATE, context, pictures, templates)
    files["result.json"] = result.model_dump_json(indent=1).encode()
    return files
