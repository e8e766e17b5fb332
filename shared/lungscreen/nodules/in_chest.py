"""Measuring outlines and placing them in one chest."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lungscreen.anatomy.lobes import Lobes
from lungscreen.errors import RefusedError
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Image, Volume, bounding_box
from lungscreen.inference.backend import Backend
from lungscreen.nodules.assessing import measure_nodule
from lungscreen.nodules.imagery import Region
from lungscreen.nodules.views import NoduleView
from lungscreen.radiomics.slices import SliceProfile
from lungscreen.records import Nodule, Source

MAX_MM_FROM_LUNG = 30.0
MIN_SHARE_IN_LUNGS = 0.3


class ChestMeasurer:
    def __init__(self, region: Region, backend: Backend, whole: Volume | None = None) -> None:
        self._backend = backend
        self.region = region
        self.volume = whole or region.volume

    @cached_property
    def lobes(self) -> Lobes:
        return Lobes.of(self.region.sides, self.region.windowed, self._backend)

    @cached_property
    def _profile(self) -> SliceProfile:
        return SliceProfile(self.region.sides)

    def check_in_lungs(self, point_mm: ArrayLike, label: str) -> None:
        if not self.volume.grid.contains(point_mm):
            raise RefusedError(f"{label} lies outside the scan; positions are patient LPS in mm")
        if self.lobes.nearest_side(point_mm)[1] > MAX_MM_FROM_LUNG:
            raise RefusedError(f"{label} lies over {MAX_MM_FROM_LUNG:.0f} mm from the lungs")

    def _share_in_lungs(self, outline: Image) -> float:
        return float(np.average(resample_labels(self.region.sides, outline.grid) > 0, weights=outline.values))

    def measure(self, outline: Image, source: Source, score: float | None = None) -> tuple[Nodule, NoduleView]:
        view = NoduleView.cut(self.volume, outline)
        nodule = measure_nodule(view, source, self._backend)
        place = self.lobes.place(nodule.center_mm)
        height_mm = outline.grid.cropped(bounding_box(outline.values >= 0.5)).extent_mm[2]
        placed = nodule.changed(
            score=score and round(score, 4),
            side=place.side,
            lobe=place.lobe,
            other_lobe=place.other_lobe,
            outside_lung=self._share_in_lungs(outline) < MIN_SHARE_IN_LUNGS,
            slice_features=self._profile.features(nodule.center_mm, height_mm),
        )
        return self.region.numbering.numbered(placed), view
