"""The files that travel inside an HL7 or FHIR message."""

from lungscreen.reporting.issued import IssuedReport

# Each nodule's key images add some 120 kB, and record systems refuse messages of tens of megabytes.
MAX_PDF_BYTES = 5 * 2**20
PDF_LEFT_OUT = "The PDF with the key images is too large to attach: open the report in lungscreen."


def attached_pdf(issued: IssuedReport) -> bytes | None:
    """The text and the coded facts always tell of every nodule."""
    pdf = issued.files["report.pdf"]
    return pdf if len(pdf) <= MAX_PDF_BYTES else None
