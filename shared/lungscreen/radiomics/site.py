"""A site's own pyradiomics parameter file, for filtered images such as wavelets and LoG."""

import logging
import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lungscreen.errors import InputError, SetupError
from lungscreen.imaging.volume import Volume


@cache
def load_extractor(parameters: Path) -> Any:
    try:
        from pykwalify.errors import PyKwalifyException
        from radiomics.featureextractor import RadiomicsFeatureExtractor
        from ruamel.yaml import YAMLError
    except ImportError as error:
        raise SetupError("a radiomics parameter file needs the extra `pyradiomics`: see docs/install.md") from error
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    try:
        return RadiomicsFeatureExtractor(str(parameters))
    except (OSError, PyKwalifyException, YAMLError, ValueError) as error:
        raise InputError(f"{parameters} is not a usable pyradiomics parameter file: {error}") from error


def _extract(extractor: Any, volume: Volume, mask: np.ndarray) -> dict[str, Any]:
    import SimpleITK

    images = [SimpleITK.GetImageFromArray(array) for array in (volume.hu, mask.astype(np.uint8))]
    for image in images:
        image.SetSpacing(volume.spacing_mm)
    return extractor.execute(*images, label=1)


def site_features(volume: Volume, mask: np.ndarray, parameters: Path) -> dict[str, float | None]:
    """Empty for a mask that pyradiomics finds too small."""
    extractor = load_extractor(parameters)
    try:
        values = _extract(extractor, volume, mask)
    except ValueError:
        # One kind of error stands for a small mask and for bad parameters. Only the second remains with a large mask.
        try:
            _extract(extractor, volume, np.pad(np.ones(np.subtract(mask.shape, 2), bool), 1))
        except ValueError as error:
            raise InputError(f"pyradiomics cannot apply {parameters.name}: {error}") from error
        return {}
    numbers = {name: float(np.real(value)) for name, value in values.items() if not name.startswith("diagnostics_")}
    return {name: value if math.isfinite(value) else None for name, value in numbers.items()}
