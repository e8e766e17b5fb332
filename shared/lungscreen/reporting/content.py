"""From a scored result to its report."""

from lungscreen.chest_findings.emphysema import EMPHYSEMA
from lungscreen.chest_findings.reading import statements
from lungscreen.guidelines.stage import recommendation_of
from lungscreen.records import Result
from lungscreen.records.words import joined, sentence
from lungscreen.reporting import exam_words
from lungscreen.reporting.appendix import appendix_of
from lungscreen.reporting.chest import chest_paragraphs, is_abnormal_anywhere, other_findings
from lungscreen.reporting.findings import nodule_count, reported_nodules, table_headings
from lungscreen.reporting.impression import due_of, impression_of, meaning_of, summary_of, warnings_of
from lungscreen.reporting.report import Report
from lungscreen.reporting.risk import risk_sentence
from lungscreen.reporting.standard import COLOURS, is_screening, leading_lung_rads, standard_of


def report_content(result: Result) -> Report:
    """Plain text only; each format escapes it in its own way."""
    recommendation = recommendation_of(result)
    lung_rads = leading_lung_rads(result)
    emphysema = next(statement for statement in statements(result) if statement.kind is EMPHYSEMA)
    shows_emphysema = emphysema.finding.value is not None and is_abnormal_anywhere(emphysema)
    return Report(
        title="Lung cancer screening CT" if is_screening(result) else "Chest CT for lung nodules",
        status=exam_words.status_of(result),
        patient=exam_words.identity_of(result.patient),
        patient_details=exam_words.details_of(result.patient),
        exam=exam_words.exam_of(result),
        impression=impression_of(result),
        standard=standard_of(result),
        category=lung_rads.category.value if lung_rads else "",
        meaning=meaning_of(result),
        colour=COLOURS[recommendation.urgency],
        summary=summary_of(result),
        rule=sentence(recommendation.rule),
        warnings=warnings_of(result),
        other_findings=other_findings(result),
        management=recommendation.text,
        due=due_of(recommendation),
        comment=result.comment,
        risks=[risk_sentence(result)],
        indication=exam_words.indication_of(result),
        history=exam_words.history_of(result),
        technique=exam_words.technique_of(result),
        comparison=exam_words.comparison_of(result),
        notes=result.notes,
        nodule_count=nodule_count(result),
        nodules=reported_nodules(result),
        table_headings=table_headings(result),
        chest=list(chest_paragraphs(result)),
        overview="overview.png",
        emphysema_picture="emphysema.png" if shows_emphysema else None,
        appendix=list(appendix_of(result)),
        notice=result.notice,
        provenance=joined(result.software, *(f"{name} {version}" for name, version in result.models.items())),
        study_uid=result.study_uid,
    )
