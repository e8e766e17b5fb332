"""The heart and its blood, from the anatomy network's rough labels."""

from dataclasses import dataclass

import numpy as np

from lungscreen.anatomy.organs import ANATOMY_VOXEL_MM, Organ
from lungscreen.imaging.morphology import erode
from lungscreen.imaging.volume import Image, Volume, bounding_box

DEEP_VOXELS = 3  # from the label's surface
MIN_BLOOD_ML = 10
CARINA_WIDTH_MM = 32  # no trachea is so wide
CARINA_BELOW_APEX_MM = (60, 130)
AORTA_BELOW_CARINA_MM = (-10, 30)  # where the ascending aorta and the pulmonary trunk stand side by side


@dataclass(frozen=True, eq=False)
class Heart:
    organs: Image
    blood: Image  # well inside the chambers and the great vessels
    carina_z_mm: float

    @classmethod
    def find(cls, organs: Image, sides: Image) -> "Heart | None":
        labelled = organs.values == Organ.HEART
        if not labelled.any():
            return None
        inside = Image(labelled, organs.grid).cropped(bounding_box(labelled, margin=1))
        blood = erode(inside.values, DEEP_VOXELS)
        if np.count_nonzero(blood) * organs.grid.voxel_mm3 < MIN_BLOOD_ML * 1000:
            return None
        return cls(organs, Image(blood, inside.grid).cropped(bounding_box(blood, margin=1)), _carina_z(organs, sides))

    @property
    def aorta_mm(self) -> np.ndarray:
        """Points in the ascending aorta: the right front quarter of the blood at its level. Failing that, all blood."""
        points = self.blood.grid.to_mm(np.argwhere(self.blood.values))
        below = self.carina_z_mm - points[:, 2]
        level = points[(below >= AORTA_BELOW_CARINA_MM[0]) & (below <= AORTA_BELOW_CARINA_MM[1])]
        if not len(level):
            return points
        front = level[level[:, 1] <= np.median(level[:, 1])]
        return np.asarray(front[front[:, 0] <= np.median(front[:, 0])])

    def aorta_hu(self, volume: Volume) -> int:
        """The median of the pixels around those points."""
        around = np.array([(0, y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)])
        voxels = np.rint(volume.grid.to_index(self.aorta_mm)).astype(int)[:, None] + around
        return round(float(np.median(volume.hu[*voxels.clip(0, np.subtract(volume.hu.shape, 1)).T])))


def _carina_z(organs: Image, sides: Image) -> float:
    """The highest level at which the airway is wider than a trachea, kept to where a carina can be."""
    apex = sides.grid.to_mm((np.flatnonzero(sides.values.any(axis=(1, 2)))[-1], 0, 0))[2]
    heights = organs.grid.origin_mm[2] + ANATOMY_VOXEL_MM * np.arange(len(organs.values))
    columns = (organs.values == Organ.AIRWAY).any(axis=1)
    widths = (columns.shape[1] - columns.argmax(axis=1) - columns[:, ::-1].argmax(axis=1)) * columns.any(axis=1)
    depths = apex - heights[widths * ANATOMY_VOXEL_MM > CARINA_WIDTH_MM]
    possible = depths[(depths >= CARINA_BELOW_APEX_MM[0]) & (depths <= CARINA_BELOW_APEX_MM[1])]
    return float(apex - (possible.min() if possible.size else np.mean(CARINA_BELOW_APEX_MM)))
