"""Every check, in the order of the impression."""

from collections.abc import Callable, Iterator

from lungscreen.guidelines.cautions import appearance, entries, growth, sizes
from lungscreen.guidelines.cautions.reading import Doubt, Reading
from lungscreen.guidelines.cautions.technique import technique
from lungscreen.records import Caution, CautionCode, Nodule

# Each gives the words that follow "Nodule 1".
NODULE_CHECKS: tuple[tuple[CautionCode, Callable[[Nodule, Reading], Doubt | None]], ...] = (
    ("overridden", entries.nodule_override),
    ("fast_doubling", growth.fast_doubling),
    ("suspicious_features", appearance.suspicious_features),
    ("suspicious_features", appearance.only_watched),
    ("growth_uncertain", growth.growth_uncertain),
    ("smaller", growth.smaller),
    ("measured_benign", sizes.measured_benign),
    ("uncertain_finding", sizes.weak_score),
    ("uncertain_finding", sizes.size_at_limit),
    ("volume_disagrees", sizes.volume_disagrees),
    ("other_plane", sizes.other_plane),
    ("questionable_entry", entries.idle_4x),
)
EXAM_CHECKS: tuple[tuple[CautionCode, Callable[[Reading], Iterator[Doubt]]], ...] = (
    ("overridden", entries.exam_override),
    ("possible_infection", appearance.possible_infection),
    ("questionable_entry", entries.idle_exam_flags),
    ("technique", technique),
)


def cautions_of(reading: Reading) -> Iterator[Caution]:
    for code, check in NODULE_CHECKS:
        for nodule in reading.result.nodules:
            if doubt := check(nodule, reading):
                text = f"Nodule {nodule.number} {doubt.text}."
                yield Caution(code=code, nodule=nodule.number, text=text, prompt=doubt.prompt, from_rules=True)
    for code, exam_check in EXAM_CHECKS:
        for doubt in exam_check(reading):
            yield Caution(code=code, text=f"{doubt.text}.", prompt=doubt.prompt, from_rules=True)
