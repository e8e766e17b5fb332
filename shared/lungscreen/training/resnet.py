"""The first five blocks of an ImageNet ResNet-18, frozen, as a source of features for small pictures."""

from pathlib import Path

import numpy as np
from keras import ops
from safetensors import SafetensorError
from safetensors.numpy import load_file

from lungscreen.errors import InputError
from lungscreen.training.layers import Tensor

HUB_NAME = "timm/resnet18.a1_in1k"
PICTURE = 48
BLOCKS = {"layer1.0": 1, "layer1.1": 1, "layer2.0": 2, "layer2.1": 1, "layer3.0": 2}  # with their strides
RESNET_FEATURES = 704
Weights = dict[str, np.ndarray]


def read_resnet(path: Path) -> Weights:
    """The layers that we use, under timm's names, in the half precision in which they are kept."""
    try:
        stored = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a safetensors file that can be read: {error}") from error
    weights = {name: value for name, value in stored.items() if name.startswith(("conv1", "bn1", *BLOCKS))}
    if sum(value.ndim == 4 for value in weights.values()) != 13:
        raise InputError(f"{path} does not hold a ResNet-18 such as {HUB_NAME}")
    return {name: value.astype(np.float16) if value.ndim == 4 else value for name, value in weights.items()}


def _central_mean(x: Tensor) -> Tensor:
    size = x.shape[1]
    bell = np.exp(-0.5 * np.square((np.arange(size) - (size - 1) / 2) / (size / 5)), dtype=np.float32)
    return ops.sum(x * (np.outer(bell, bell) / bell.sum() ** 2)[..., None], axis=(1, 2))


def resnet_features(picture: Tensor, weights: Weights) -> Tensor:
    """Each block's channels about the middle of a square picture, whose three channels hold grey levels."""

    def padded(x: Tensor, width: int) -> Tensor:
        return ops.pad(x, [(0, 0), (width, width), (width, width), (0, 0)]) if width else x

    def conv(x: Tensor, name: str, norm: str, stride: int = 1) -> Tensor:
        kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0).astype(np.float32)
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        shift = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        return ops.conv(padded(x, len(kernel) // 2), kernel * gain, stride) + shift

    x = (ops.image.resize(picture, (PICTURE, PICTURE)) / 255 - 0.45) / 0.225
    x = ops.max_pool(padded(ops.relu(conv(x, "conv1", "bn1", 2)), 1), 3, 2)
    features = [_central_mean(x)]
    for block, stride in BLOCKS.items():
        inner = ops.relu(conv(x, f"{block}.conv1", f"{block}.bn1", stride))
        skip = x if stride == 1 else conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = ops.relu(skip + conv(inner, f"{block}.conv2", f"{block}.bn2"))
        features.append(_central_mean(x))
    return ops.concatenate(features, axis=-1)
