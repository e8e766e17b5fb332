"""Blocks that the image networks share."""

from typing import Any

from keras import layers

Tensor = Any


def scaled(windowed: Tensor) -> Tensor:
    return layers.Rescaling(1 / 80, -1.0)(windowed)


def conv(
    x: Tensor, channels: int, kernel: int = 3, stride: int = 1, relu: bool = True, name: str | None = None
) -> Tensor:
    # With oneDNN, explicit padding trains about fifty times faster than padding="same".
    if kernel > 2:
        x = layers.ZeroPadding3D(1)(x)
    initializer = "he_normal" if relu else "glorot_normal"
    activation = "relu" if relu else None
    return layers.Conv3D(channels, kernel, stride, activation=activation, kernel_initializer=initializer, name=name)(x)


def residual(x: Tensor) -> Tensor:
    channels = x.shape[-1]
    return layers.ReLU()(x + conv(conv(x, channels), channels, relu=False))


def merge_up(coarse: Tensor, fine: Tensor) -> Tensor:
    return layers.ReLU()(layers.Conv3DTranspose(fine.shape[-1], 2, 2)(coarse) + fine)


def u_net(windowed: Tensor, widths: tuple[int, ...]) -> Tensor:
    """Features at half the input's resolution, with one level for each width."""
    x = conv(conv(scaled(windowed), widths[0], kernel=4, stride=2), widths[0])
    skips = []
    for width in widths[1:]:
        skips.append(x)
        x = residual(conv(x, width, kernel=2, stride=2))
    if len(widths) == 2:
        x = conv(x, widths[1])
    for skip in reversed(skips):
        x = conv(merge_up(x, skip), skip.shape[-1])
    return x
