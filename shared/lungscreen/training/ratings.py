"""From radiologists' mean ratings to labels."""

import numpy as np
import pandas as pd

from lungscreen.inference.ct2rep import MARGINS, TEXTURES

HIGH_FROM = {"subtlety": 3.5, "sphericity": 3.5, "margin": 3.5, "texture": 3.5, "lobulation": 2.5, "spiculation": 2.5}
SOFTNESS = 0.35  # about how far a mean rating moves when one reader changes their mind
RATING_WEIGHT = {1: 0.5, 2: 0.75, 3: 1.0, 4: 1.0}


def labels(table: pd.DataFrame, attribute: str) -> np.ndarray:
    """1 for high and 0 for low. A malignancy of exactly 3 is NaN: it is not scored."""
    if attribute == "calcification":
        return (table["not_calcified"].to_numpy() < 0.5).astype(float)
    ratings = table[attribute].to_numpy()
    if attribute == "malignancy":
        return np.where(ratings == 3, np.nan, ratings > 3)
    return (ratings >= HIGH_FROM[attribute]).astype(float)


def soft_labels(table: pd.DataFrame, attribute: str) -> np.ndarray:
    """Like `labels`, but keeping how far a rating lies from the line."""
    if attribute == "calcification":
        return np.asarray(1 - table["not_calcified"].to_numpy())
    line = 3.0 if attribute == "malignancy" else HIGH_FROM[attribute] - 0.1
    return np.asarray(1 / (1 + np.exp((line - table[attribute].to_numpy()) / SOFTNESS)))


def weights(table: pd.DataFrame) -> np.ndarray:
    return table["readers"].clip(upper=4).map(RATING_WEIGHT).to_numpy()


def type_classes(table: pd.DataFrame) -> np.ndarray:
    texture = table["texture"].to_numpy()
    return np.select(
        [texture >= 4, texture > 2],
        [TEXTURES.index("solid"), TEXTURES.index("part_solid")],
        TEXTURES.index("non_solid"),
    )


def margin_classes(table: pd.DataFrame) -> np.ndarray:
    conditions = [labels(table, "spiculation") == 1, labels(table, "lobulation") == 1, labels(table, "margin") == 0]
    return np.select(
        conditions, [MARGINS.index(name) for name in ("spiculated", "lobulated", "indistinct")], MARGINS.index("sharp")
    )
