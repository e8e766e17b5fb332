"""From radiologists' mean ratings to labels."""

import numpy as np
import pandas as pd

from lungscreen.nodules.attributes.ct2rep import MARGINS, TEXTURES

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


def _above(ratings: pd.Series, line: float) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp((line - ratings.to_numpy()) / SOFTNESS)))


def soft_labels(table: pd.DataFrame, attribute: str) -> np.ndarray:
    """Like `labels`, but keeping how far a rating lies from the line."""
    if attribute == "calcification":
        return np.asarray(1 - table["not_calcified"].to_numpy())
    line = 3.0 if attribute == "malignancy" else HIGH_FROM[attribute] - 0.1
    return _above(table[attribute], line)


def weights(table: pd.DataFrame) -> np.ndarray:
    return table["readers"].clip(upper=4).map(RATING_WEIGHT).to_numpy()


def type_classes(table: pd.DataFrame) -> np.ndarray:
    texture = table["texture"].to_numpy()
    return np.select(
        [texture >= 4, texture > 2],
        [TEXTURES.index("solid"), TEXTURES.index("part_solid")],
        TEXTURES.index("non_solid"),
    )


def soft_classes(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Shares of each type and of each margin, keeping how far the ratings lie from the lines between the classes."""
    solid, not_glass = (_above(table["texture"], line) for line in (3.9, 2.1))
    types = {"solid": solid, "part_solid": not_glass - solid, "non_solid": 1 - not_glass}
    spiculated, lobulated, sharp = (soft_labels(table, name) for name in ("spiculation", "lobulation", "margin"))
    smooth = (1 - spiculated) * (1 - lobulated)
    margins = {
        "spiculated": spiculated,
        "lobulated": (1 - spiculated) * lobulated,
        "indistinct": smooth * (1 - sharp),
        "sharp": smooth * sharp,
    }
    return np.stack([types[name] for name in TEXTURES], axis=1), np.stack([margins[name] for name in MARGINS], axis=1)


def margin_classes(table: pd.DataFrame) -> np.ndarray:
    conditions = [labels(table, "spiculation") == 1, labels(table, "lobulation") == 1, labels(table, "margin") == 0]
    return np.select(
        conditions, [MARGINS.index(name) for name in ("spiculated", "lobulated", "indistinct")], MARGINS.index("sharp")
    )
