"""Choosing the series of a study that shows the lungs, and loading it."""

from dataclasses import dataclass, field, replace

from lungscreen.anatomy.lungs import Lungs, find_lungs
from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.series_choice import Series, why_second
from lungscreen.imaging.inspection import Inspection, Soundness
from lungscreen.imaging.resampling import resample_windowed
from lungscreen.imaging.studies import Study
from lungscreen.imaging.volume import Image, Volume, as_point
from lungscreen.inference.backend import Backend
from lungscreen.records import PassedOver, Technique

MAX_STEP_PER_THICKNESS = 2.4
HARMLESS_STEP_MM = 2.5  # no nodule of 3 mm fits between such slices, however thin


@dataclass(frozen=True, eq=False)
class Chest:
    volume: Volume
    windowed: Image  # the scan at 1 mm, as the networks see it
    lungs: Lungs
    series: Series | None = None
    passed_over: tuple[PassedOver, ...] = ()
    soundness: Soundness = field(default_factory=Soundness)

    @classmethod
    def of(cls, volume: Volume, backend: Backend, series: Series | None = None) -> "Chest":
        if (widest := max(volume.spacing_mm)) > limits.MAX_SLICE_STEP_MM:
            raise RefusedError(f"the slices or pixels are {widest:.1f} mm apart; nodules can hide in between")
        step = volume.spacing_mm[2]
        thickness = series.technique.thickness_mm if series else None
        if thickness and step > max(MAX_STEP_PER_THICKNESS * thickness, HARMLESS_STEP_MM):
            raise RefusedError(f"there are gaps between the slices: {thickness:g} mm every {step:.1f} mm")
        inspection = Inspection(volume)
        windowed = resample_windowed(volume, inspection.field.respaced(1.0))
        with inspection.naming_damage():
            lungs = find_lungs(inspection.bridged(windowed), backend)
        return cls(volume, windowed, lungs, series, soundness=inspection.with_lungs(lungs.sides))

    @property
    def unseen(self) -> tuple[str, ...]:
        """What of the lungs is missing or damaged, in words. Another series may show it."""
        return (*self.soundness.unseen, *self.lungs.unseen)

    @property
    def technique(self) -> Technique:
        stated = self.series.technique if self.series else Technique()
        return stated.changed(
            slices=len(self.volume.hu), spacing_mm=as_point([round(s, 4) for s in self.volume.spacing_mm])
        )


def load_chest(study: Study, backend: Backend) -> Chest:
    """The best series with whole lungs; failing that, the best with any."""
    if study.refusal or not study.series:
        return Chest.of(study.read(), backend)
    chosen = None
    tried = {}
    for series in study.series:
        series_uid = str(series.technique.series_uid)
        volume = None
        try:
            volume = study.read(series)
            chest = Chest.of(volume, backend, series)
        except RefusedError as error:
            tried[series_uid] = PassedOver(series_uid=series_uid, reason=str(error), broken=volume is None)
            continue
        if chosen is None or not chest.unseen:
            chosen = chest
        if not chest.unseen:
            break
        damage = "; ".join(chest.soundness.unseen)
        reason = damage or "it does not show the whole lungs"
        tried[series_uid] = PassedOver(series_uid=series_uid, reason=reason, broken=bool(damage))
    if chosen is None or chosen.series is None:
        faults = [*(series for series in study.passed_over if series.broken), *tried.values()]
        raise RefusedError("; ".join(dict.fromkeys(series.reason for series in faults)))

    others = []
    for series in study.series:
        if series is not chosen.series:
            series_uid = str(series.technique.series_uid)
            others.append(
                tried.get(series_uid) or PassedOver(series_uid=series_uid, reason=why_second(series, chosen.series))
            )
    return replace(chosen, passed_over=(*others, *study.passed_over))
