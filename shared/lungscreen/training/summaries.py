"""Figures of a nodule's density and shape, computed inside a network: 1,300 nodules are too few to learn them."""

import numpy as np
from keras import layers, ops

from lungscreen.imaging.resampling import window
from lungscreen.training.layers import Tensor

LEVELS_HU = (-850, -700, -550, -350, -150, 0, 100, 180, 240, 285)
SPACE = (1, 2, 3)


def _smoothed(x: Tensor) -> Tensor:
    return layers.AveragePooling3D(3, 1, dtype="float32")(layers.ZeroPadding3D(1, dtype="float32")(x))


def _means(values: Tensor, regions: Tensor) -> Tensor:
    """Each channel's mean in each region."""
    voxels = int(np.prod(values.shape[1:4]))
    values, regions = (ops.reshape(x, (-1, voxels, x.shape[-1])) for x in (values, regions))
    means = ops.matmul(ops.transpose(regions, (0, 2, 1)), values) / (ops.sum(regions, axis=1)[..., None] + 0.5)
    return ops.reshape(means, (-1, regions.shape[-1] * values.shape[-1]))


def _spread(inside: Tensor) -> list[Tensor]:
    """The variance through the slices, and the sum and product of the two within them."""
    z, y, x = (axis - axis.mean() for axis in np.indices(inside.shape[1:4], np.float32))
    powers = np.stack([np.ones_like(z), z, y, x, z * z, y * y, x * x, y * x], axis=-1).reshape(-1, 8)
    sums = ops.matmul(ops.reshape(inside, (-1, len(powers))), powers)
    mz, my, mx, zz, yy, xx, yx = (sums[:, n : n + 1] / (sums[:, :1] + 0.01) for n in range(1, 8))
    zz = zz - mz * mz + 0.1
    yy = yy - my * my + 0.1
    xx = xx - mx * mx + 0.1
    yx = yx - my * mx
    volume = ops.log(sums[:, :1] + 1)
    across = ops.log(yy + xx)
    area = ops.log(yy * xx - yx * yx) / 2
    return [volume, ops.log(zz) - area, across - area, area + ops.log(zz) / 2 - volume]


def figures(crop: Tensor) -> Tensor:
    """From grey levels in the first channel and the outline in the second; further channels are constants."""
    windowed = crop[..., :1]
    inside = crop[..., 1:2] / 255
    soft = _smoothed(inside)
    softer = _smoothed(_smoothed(soft))
    regions = ops.concatenate([ops.square(ops.square(soft)), inside, soft * (1 - soft), softer * (1 - soft)], axis=-1)
    above = ops.sigmoid((windowed - np.array([window(hu) for hu in LEVELS_HU], np.float32)) / 4)
    detail = [ops.abs(windowed - _smoothed(windowed)) / 20, ops.abs(inside - soft), ops.abs(inside - softer)]
    brightest = ops.max(ops.concatenate([above * inside, windowed * soft / 255], axis=-1), axis=SPACE)
    means = _means(ops.concatenate([above, *detail], axis=-1), regions)
    return ops.concatenate([means, brightest, *_spread(inside), ops.mean(crop, axis=SPACE) / 255], axis=-1)


def summaries(crop: Tensor) -> Tensor:
    """The figures, scaled for a network to learn from."""
    return layers.GaussianNoise(0.1)(layers.BatchNormalization(momentum=0.98, dtype="float32")(figures(crop)))


def waviness(inside: Tensor) -> Tensor:
    """How strongly the radius of a centred outline, in each of some slices, swings 2 to 13 times in a turn."""
    y, x = (axis.ravel() - axis.mean() for axis in np.indices(inside.shape[2:]))
    radius = np.hypot(y, x)[:, None]
    swings = np.arange(2, 14)
    resolved = np.clip(3 * radius / swings - 1, 0, 1)  # near the centre, the square pixels would count as swings
    waves = resolved * np.exp(1j * np.outer(np.arctan2(y, x), swings)) / (2 * np.pi * radius)
    slices = ops.reshape(inside, (-1, inside.shape[1], len(waves)))
    power = sum(ops.square(ops.matmul(slices, part.astype(np.float32))) for part in (waves.real, waves.imag))
    return ops.log(ops.mean(power, axis=1) + 1e-4)
