"""A scan's lobes as a picture, to judge by eye."""

import io

import numpy as np
from PIL import Image as Bitmap

from lungscreen.imaging.resampling import resample, resample_labels
from lungscreen.imaging.volume import Grid, Image, as_point, bounding_box

LOBE_COLOURS = np.array([(0, 0, 0), (255, 70, 70), (70, 255, 70), (70, 110, 255), (255, 200, 40), (40, 230, 255)])
TINT = 0.22
LUNG_WINDOW = (5, 95)  # grey levels; narrow enough to show the fissures
# Through the lungs, as an axis of the array and a share of their extent: four sagittal planes, and two coronal.
PLANES = ((2, 0.12), (2, 0.28), (2, 0.72), (2, 0.88), (1, 0.4), (1, 0.65))


def lobe_picture(windowed: Image, lobes: Image) -> bytes:
    lungs = lobes.grid.cropped(bounding_box(lobes.values > 0, margin=3)).respaced(1.0)
    strips = []
    for axis, share in PLANES:
        shape = list(lungs.shape)
        corner = np.zeros(3)
        shape[axis] = 1
        corner[axis] = share * lungs.shape[axis]
        plane = Grid(tuple(shape), lungs.spacing_mm, as_point(lungs.to_mm(corner)))
        shade = np.interp(resample(windowed, plane), LUNG_WINDOW, (0, 255))[..., None]
        labels = resample_labels(lobes, plane)
        tint = TINT * (labels > 0)[..., None]
        strips.append((shade * (1 - tint) + LOBE_COLOURS[labels] * tint).squeeze(axis)[::-1])
    buffer = io.BytesIO()
    Bitmap.fromarray(np.hstack(strips).astype(np.uint8)).save(buffer, "PNG")
    return buffer.getvalue()
