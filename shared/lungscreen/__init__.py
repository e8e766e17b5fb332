"""From a chest CT to a draft Lung-RADS report."""

import importlib
from typing import TYPE_CHECKING, Any

from lungscreen.errors import InputError, LungscreenError, RefusedError
from lungscreen.version import VERSION as __version__

if TYPE_CHECKING:
    from lungscreen.api import assess_nodule, find_nodules, label_lobes, screen, segment_lungs
    from lungscreen.imaging.studies import read_volume
    from lungscreen.imaging.volume import Volume
    from lungscreen.radiomics.features import radiomics_features

__all__ = [
    "InputError",
    "LungscreenError",
    "RefusedError",
    "Volume",
    "__version__",
    "assess_nodule",
    "find_nodules",
    "label_lobes",
    "radiomics_features",
    "read_volume",
    "screen",
    "segment_lungs",
]

# Loaded on first use, so that the command line and the light services start fast.
_HOMES = {
    "Volume": "imaging.volume",
    "assess_nodule": "api",
    "find_nodules": "api",
    "label_lobes": "api",
    "radiomics_features": "radiomics.features",
    "read_volume": "imaging.studies",
    "screen": "api",
    "segment_lungs": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lungscreen' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lungscreen.{_HOMES[name]}"), name)
