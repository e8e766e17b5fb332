"""Every kind of chest finding, in a report's order."""

from lungscreen.chest_findings import by_eye
from lungscreen.chest_findings.calcium import CORONARY_CALCIUM
from lungscreen.chest_findings.emphysema import EMPHYSEMA
from lungscreen.chest_findings.kind import Kind

KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        EMPHYSEMA,
        CORONARY_CALCIUM,
        by_eye.AORTA,
        by_eye.NODES,
        by_eye.PLEURA,
        by_eye.FIBROSIS,
        by_eye.THYROID,
        by_eye.ADRENAL,
        by_eye.LIVER,
        by_eye.KIDNEY,
        by_eye.BONE,
    )
}
