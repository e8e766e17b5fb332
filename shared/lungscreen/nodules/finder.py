"""Our own detector: a quick network proposes places, and the verifier and the context network score them."""

from functools import partial

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging.volume import as_point
from lungscreen.inference.backend import Backend
from lungscreen.inference.heat_maps import peaks, predict_heat_map
from lungscreen.nodules.detection import LUNG_MARGIN_MM, Detection, SearchField
from lungscreen.nodules.masses import find_masses
from lungscreen.nodules.verifying import context_logits, score_of, verify

MAX_PROPOSALS = 1500


class Finder:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def detect(self, field: SearchField) -> list[Detection]:
        return [*self._nodules(field), *find_masses(field, self._backend)]

    def versions(self) -> dict[str, str]:
        return self._backend.versions("finder", "verifier", "context")

    def _nodules(self, field: SearchField) -> list[Detection]:
        backend = self._backend
        heat_map = predict_heat_map(field.windowed, field.near_lungs(LUNG_MARGIN_MM), partial(backend.infer, "finder"))
        proposals, _ = peaks(heat_map, backend.calibration("finder")["proposal_logit"])
        if len(proposals) > MAX_PROPOSALS:
            raise RefusedError(
                f"the lungs hold over {MAX_PROPOSALS:,} possible nodules: diffuse disease or severe noise"
            )
        places, logits = verify(field.windowed, proposals, backend, backend.calibration("verifier")["hopeless_logit"])
        context = backend.calibration("context")
        surroundings = np.minimum(context_logits(field.windowed, places, backend) - context["neutral_logit"], 0)
        logits = logits + context["weight"] * surroundings
        # Most findings that no reader marked are faint specks.
        if_tiny = score_of(logits + backend.calibration("verifier")["tiny_shift"], backend)
        return [
            Detection(as_point(place), float(score), score_if_tiny=float(tiny))
            for place, score, tiny in zip(places, score_of(logits, backend), if_tiny, strict=True)
        ]
