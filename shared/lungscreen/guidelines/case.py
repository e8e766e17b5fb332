"""A nodule with its past and its patient, as the guidelines that give an action take it."""

from dataclasses import dataclass
from datetime import date

from lungscreen.follow_up.doubling import months_between
from lungscreen.follow_up.tracks import solid_part
from lungscreen.guidelines.policy import Policy
from lungscreen.records import Category, Flag, Measurement, Nodule, NoduleType, Result
from lungscreen.records.nodule import PLEURAL
from lungscreen.records.sizes import has_grown_by_volume, tenths

CLEAR_GROWTH_TENTHS = 20
HIGH_RISK_BROCK = 0.05
MASS_MM = 30


@dataclass(frozen=True)
class Sighting:
    """A nodule in one scan. Diameters are tenths of a millimetre; None was not measured."""

    long: int | None
    mean: int | None
    volume_mm3: int | None
    core: int | None = None  # zero for pure ground glass
    months_ago: float = 0.0
    days_ago: float = 0.0


@dataclass(frozen=True)
class Case:
    type: NoduleType
    now: Sighting
    earlier: tuple[Sighting, ...] = ()  # oldest first
    is_new: bool = False
    grew: bool | None = None  # a reader's word, whatever the sizes
    is_growing: bool = False  # as the report has it, which takes less than these guidelines do
    on_fissure: bool = False  # and shaped like a lymph node
    on_pleura: bool = False  # likewise; a fissure is pleura too
    benign: str | None = None  # why it needs nothing
    suspicious: bool = False  # a reader sees further signs of cancer
    multiple: bool = False
    high_risk: bool | None = None
    brock: float | None = None
    age: int | None = None
    known_cancer: bool = False
    immunosuppressed: bool = False
    screening: bool = False

    @property
    def months(self) -> float:
        """Since the first scan that shows it."""
        return self.earlier[0].months_ago if self.earlier else 0.0

    @property
    def course(self) -> str:
        """Of a nodule seen before, in which the guideline finds no growth."""
        volumes = [then.volume_mm3 for then in self.earlier if then.volume_mm3 and self.grew is None]
        has_more_volume = any(has_grown_by_volume(then, self.now.volume_mm3 or 0) for then in volumes)
        is_larger = self.is_growing or has_more_volume
        return f"with {'too little growth to count' if is_larger else 'no growth'} in {self.months:.0f} months"

    def by_volume(self, policy: Policy) -> bool:
        """The chosen measure, or the other where a scan lacks that one."""
        sightings = (self.now, *self.earlier)
        has_volumes = all(sighting.volume_mm3 for sighting in sightings)
        return has_volumes and (policy.size_by == "volume" or not all(sighting.mean for sighting in sightings))

    @property
    def has_widened(self) -> bool:
        """By 2 mm or more against any earlier scan."""
        if self.grew is not None:
            return self.grew
        means = [sighting.mean for sighting in self.earlier if sighting.mean]
        return bool(means and self.now.mean and self.now.mean - min(means) >= CLEAR_GROWTH_TENTHS)

    @property
    def has_lengthened(self) -> bool:
        """Likewise, in its mean or its longest diameter."""
        longs = [sighting.long for sighting in self.earlier if sighting.long]
        is_longer = bool(longs and self.now.long and self.now.long - min(longs) >= CLEAR_GROWTH_TENTHS)
        return self.has_widened or (is_longer and self.grew is None)

    @property
    def has_more_core(self) -> bool:
        """Ground glass has gained a solid part, or that part has grown by 2 mm."""
        cores = [then.core for then in self.earlier if then.core is not None and then.core != then.mean]
        if self.grew is False or not self.now.core or not cores:
            return False
        return not cores[-1] or self.now.core - min(filter(None, cores)) >= CLEAR_GROWTH_TENTHS


def _sighting(then: Measurement, today: date) -> Sighting:
    return Sighting(
        long=tenths(then.long_mm),
        mean=tenths(then.mean_mm),
        volume_mm3=None if then.sized_by_reader else then.volume_mm3,
        core=tenths(then.solid_mm),
        months_ago=months_between(then.date, today),
        days_ago=(today - then.date).days,
    )


def _why_benign(nodule: Nodule) -> str | None:
    is_benign = nodule.category == Category.NEGATIVE or Flag.PROVEN_BENIGN in nodule.flags
    return nodule.rule if is_benign else None


def _is_high_risk(nodule: Nodule, result: Result) -> bool | None:
    """A clinician's word; else low only in someone who never smoked and has no other sign of risk."""
    patient = result.patient
    if patient.high_risk is not None:
        return patient.high_risk
    has_smoked = patient.smoking in ("current", "former") or bool(patient.pack_years)
    is_likely = nodule.brock is not None and nodule.brock.low >= HIGH_RISK_BROCK
    if has_smoked or is_likely or patient.emphysema or patient.family_history:
        return True
    return False if patient.smoking == "never" else None


def _has_company(nodule: Nodule, result: Result) -> bool:
    """Whether another nodule counts that is solid, or subsolid, as this one is."""
    return any(
        (other.type == "solid") == (nodule.type == "solid")
        for other in result.nodules
        if other.number != nodule.number and other.is_parenchymal
        if not _why_benign(other) and Flag.INFECTION not in other.flags
    )


def case_of(nodule: Nodule, result: Result) -> Case:
    assert nodule.type is not None
    today = result.exam.date
    patient = result.patient
    flags = set(nodule.flags)
    has_node_shape = nodule.type == "solid" and Flag.BENIGN_SHAPE in flags
    return Case(
        type="solid" if nodule.form == "cyst" else nodule.type,
        now=Sighting(
            long=tenths(nodule.long_mm),
            mean=tenths(nodule.mean_mm),
            volume_mm3=None if "size" in nodule.corrected else nodule.volume_mm3,
            core=tenths(solid_part(nodule)[0]),
        ),
        earlier=tuple(_sighting(then, today) for then in nodule.history if today),
        is_new=nodule.change == "new",
        grew=True if Flag.SLOW_GROWTH in flags else False if Flag.NO_GROWTH in flags else None,
        is_growing=nodule.change == "growing",
        on_fissure=has_node_shape and Flag.PERIFISSURAL in flags,
        on_pleura=has_node_shape and bool(PLEURAL & flags),
        benign=_why_benign(nodule),
        suspicious=Flag.SUSPICIOUS_FEATURES in flags,
        multiple=_has_company(nodule, result),
        high_risk=_is_high_risk(nodule, result),
        brock=nodule.brock.high if nodule.brock else None,
        age=patient.age,
        known_cancer=bool(patient.prior_lung_cancer if patient.known_cancer is None else patient.known_cancer),
        immunosuppressed=bool(patient.immunosuppressed),
        screening=bool(result.referral.screening),
    )
