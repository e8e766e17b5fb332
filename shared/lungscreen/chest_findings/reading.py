"""A result's chest findings as a report states them, in agreement with the result's other fields."""

from dataclasses import dataclass

from lungscreen.chest_findings.emphysema import EMPHYSEMA, as_measured
from lungscreen.chest_findings.kind import Grade, Kind
from lungscreen.chest_findings.kinds import KINDS
from lungscreen.records import ChestFinding, ExamFlag, OtherFinding, Result

NOT_ASSESSED = "not assessed"


@dataclass(frozen=True)
class Statement:
    kind: Kind
    finding: ChestFinding

    @property
    def grade(self) -> Grade | None:
        """None until it is assessed. A proposal is not an assessment."""
        return self.kind.grade(self.finding.grade)

    @property
    def is_abnormal(self) -> bool:
        return self.grade not in (None, self.kind.normal)

    @property
    def advice(self) -> str:
        return self.grade.advice if self.grade else ""

    @property
    def text(self) -> str:
        """What follows the kind's title, without the advice."""
        if self.grade is None:
            return NOT_ASSESSED
        words = self.grade.words + (" by densitometry" if self.finding.source == "measured" else "")
        details = self.kind.details(self.finding) or self._value()
        return "; ".join(filter(None, (f"{words} ({details})" if details else words, self.finding.note)))

    def _value(self) -> str:
        quantity = self.kind.quantity
        if quantity is None or self.finding.value is None:
            return ""
        return f"{quantity.words} {self.finding.value:g} {quantity.unit}"


def finding_of(result: Result, kind: Kind) -> ChestFinding:
    return next((each for each in result.chest_findings if each.kind == kind.name), ChestFinding(kind=kind.name))


def _agreeing(result: Result, kind: Kind) -> ChestFinding:
    finding = finding_of(result, kind)
    for grade in kind.grades:
        if grade.other_finding and (grade.other_finding in result.other_findings) != (finding.grade == grade.name):
            finding = ChestFinding(kind=kind.name)
            if grade.other_finding in result.other_findings:
                finding = finding.changed(grade=grade.name, source="reader")
    if kind is EMPHYSEMA and finding.source == "reader":
        is_present = Statement(kind, finding).is_abnormal
        if is_present != result.patient.emphysema:
            finding = as_measured(finding).changed(significant=False)
    may_be_s = ExamFlag.SIGNIFICANT_OTHER in result.flags and Statement(kind, finding).is_abnormal
    return finding.changed(significant=finding.significant and may_be_s)


def statements(result: Result) -> list[Statement]:
    """One for each kind, in a report's order.

    `other_findings`, the patient's `emphysema` and the S flag hold their facts, and a finding follows them.
    """
    return [Statement(kind, _agreeing(result, kind)) for kind in KINDS.values()]


def reconciled(result: Result) -> Result:
    """With `chest_findings` as `statements` has them, less those of which nothing is known."""
    findings = [statement.finding for statement in statements(result)]
    return result.changed(chest_findings=[each for each in findings if each != ChestFinding(kind=each.kind)])


def remaining_other_findings(result: Result) -> list[OtherFinding]:
    """Those that no statement covers."""
    covered = {grade.other_finding for kind in KINDS.values() for grade in kind.grades}
    return [name for name in result.other_findings if name not in covered]


def offered_emphysema(result: Result) -> bool | None:
    """What the measurement suggests for the risk models' input, while that is not known."""
    statement = Statement(EMPHYSEMA, _agreeing(result, EMPHYSEMA))
    return statement.is_abnormal if result.patient.emphysema is None and statement.grade else None
