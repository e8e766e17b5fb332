"""The nodules of a report: their order, and which are shown in full and which in a table."""

from collections import Counter
from collections.abc import Sequence

from lungscreen.follow_up.tracks import comparable_mm3
from lungscreen.guidelines.lung_rads.guideline import STEPS
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Category, Nodule, Result, Urgency
from lungscreen.records.words import LOBES, capitalised, counted, joined, listed, sentence
from lungscreen.reporting import nodule_words as words
from lungscreen.reporting.appendix import attributes_of
from lungscreen.reporting.report import ReportedNodule
from lungscreen.reporting.standard import COLOURS, leading_lung_rads, predates_recommendations

FEW = 3  # so few are all shown in full
MOST_IN_FULL = 8


def category_of(nodule: Nodule) -> Category:
    assert nodule.category is not None
    return nodule.category


def by_priority(result: Result) -> list[Nodule]:
    """The one that set the recommendation, then the others by category and size."""
    lead = recommendation_of(result).nodule
    return sorted(result.nodules, key=lambda n: (n.number != lead, -category_of(n).rank, -n.mean_mm, n.number))


def no_nodules(result: Result) -> str:
    if not result.searched:
        return "No nodules are listed."
    return "No nodules in the lung that could be assessed." if result.unseen_lung else "No lung nodules."


def nodule_count(result: Result) -> str:
    if not result.nodules:
        return no_nodules(result)
    count = counted(len(result.nodules), "nodule")
    if len(result.nodules) <= FEW:
        return f"{count}."
    lobes = Counter(str(nodule.lobe) for nodule in result.nodules)
    if len(lobes) == 1 and (lobe := result.nodules[0].lobe):
        return f"{count}, all in the {LOBES[lobe]}."
    return f"{count}: {listed([f'{lobes[lobe]} in the {name}' for lobe, name in LOBES.items() if lobes[lobe]])}."


def _shown_in_full(nodules: Sequence[Nodule], result: Result) -> set[int]:
    if len(nodules) <= FEW:
        return {nodule.number for nodule in nodules}
    doubted = {caution.nodule for caution in result.cautions}

    def matters(nodule: Nodule) -> bool:
        return category_of(nodule).is_positive or nodule.change in ("new", "growing") or nodule.number in doubted

    return {nodule.number for nodule in [nodules[0], *filter(matters, nodules[1:])][:MOST_IN_FULL]}


def _row(nodule: Nodule, result: Result) -> dict[str, str]:
    """The table's cells by heading."""
    then = nodule.history[-1] if nodule.history else None
    was = then and f"was {then.mean_mm:.1f} mm, {comparable_mm3(then, nodule):,} mm³"
    numbers = joined(*(str(n) for n in (nodule.series_number, nodule.image_number) if n is not None), separator="/")
    row = {
        "No.": str(nodule.number),
        "Lobe": nodule.lobe or "",
        "Finding": joined(words.kind_of(nodule), words.core_of(nodule), words.readers_findings(nodule), separator=", "),
        "Mean (axes), mm": f"{nodule.mean_mm:.1f} ({nodule.long_mm:.1f} × {nodule.short_mm:.1f})",
        "mm³": f"{nodule.volume_mm3:,}",
    }
    if result.technique.series_number is not None or result.nodules[0].image_number is not None:
        row["Series/image"] = numbers
    else:
        row["Centre"] = words.centre_of(nodule)
    if result.comparison:
        row["Change"] = joined(words.change_in_a_word(nodule), was, separator=": ")
    if leading_lung_rads(result):
        row["Category"] = category_of(nodule)
    return row


def table_headings(result: Result) -> list[str]:
    return list(_row(result.nodules[0], result)) if result.nodules else []


def _reported(nodule: Nodule, result: Result, in_table: bool) -> ReportedNodule:
    recommendation = recommendation_of(result)
    if leading_lung_rads(result):
        category = str(category_of(nodule))
        urgency = STEPS[category_of(nodule)][1]
        rule = nodule.rule or ""
    else:
        is_lead = nodule.number == recommendation.nodule
        category = ""
        urgency = recommendation.urgency if is_lead else Urgency.INCOMPLETE
        rule = recommendation.rule if is_lead else ""
    keeps_notes = result.signature is None or predates_recommendations(result)
    return ReportedNodule(
        number=nodule.number,
        title=words.nodule_title(nodule),
        category=category,
        colour=COLOURS[urgency],
        position=capitalised(words.position_of(nodule)),
        size=words.size_of(nodule, result.technique),
        description=words.description_of(nodule, result),
        change=words.change_of(nodule, result),
        rule=sentence(rule),
        notes=nodule.notes if keeps_notes else [],
        attributes=list(attributes_of(nodule, result)),
        picture=f"nodule-{nodule.number}.png",
        in_table=in_table,
        cells=list(_row(nodule, result).values()),
    )


def reported_nodules(result: Result) -> list[ReportedNodule]:
    nodules = by_priority(result)
    in_full = _shown_in_full(nodules, result)
    return [_reported(nodule, result, nodule.number not in in_full) for nodule in nodules]
