"""The anatomy network: a U-Net over the whole chest at 4 mm, which names each voxel and marks masses in the lungs."""

import keras
import numpy as np
from keras import layers, ops

from lungscreen.anatomy.organs import Organ
from lungscreen.imaging.morphology import dilate
from lungscreen.imaging.phantom import chest_phantom
from lungscreen.training.chests.disease import diseased, real_tumours
from lungscreen.training.chests.labelled import label_chest, training_chests
from lungscreen.training.chests.scenes import SceneSource, SyntheticChest, plain_chest
from lungscreen.training.cubes import load_cubes
from lungscreen.training.fitting import Minibatch, fit
from lungscreen.training.layers import Tensor, scaled, u_net
from lungscreen.training.run import TrainingRun

STEPS = 9000
WIDTHS = (24, 48, 64, 64)
# Whole chests and parts of them, so that the network cannot learn where it is from the padding.
BATCHES = ((1, (80, 64, 96)), (2, (48, 64, 64)), (2, (64, 64, 48)))
FAR_FROM_LUNG_WEIGHT = 0.3
LESION_WEIGHT = 3.0


def build() -> keras.Model:
    windowed = keras.Input((None, None, None, 1))
    fine = layers.Conv3DTranspose(16, 2, 2)(u_net(windowed, WIDTHS)) + layers.Conv3D(16, 1)(scaled(windowed))
    lesions_are_rare = keras.initializers.Constant(np.array([0.0] * len(Organ) + [-5.0]))
    head = layers.Conv3D(len(Organ) + 1, 1, kernel_initializer="zeros", bias_initializer=lesions_are_rare)
    return keras.Model(windowed, head(layers.ReLU()(fine)))


def anatomy_loss(truth: Tensor, logits: Tensor) -> Tensor:
    """`truth` holds each voxel's organ and its weight, then its share of lesion and the weight of that."""
    logits = ops.cast(logits, "float32")
    organ, weight, probability, lesion_weight = ops.unstack(truth, axis=-1)
    naming = ops.sparse_categorical_crossentropy(ops.cast(organ, "int32"), logits[..., :-1], from_logits=True)
    marking = ops.softplus(logits[..., -1]) - probability * logits[..., -1]
    return 10 * ops.mean(weight * naming + LESION_WEIGHT * lesion_weight * marking, axis=(1, 2, 3))


def _truth(scene: SyntheticChest) -> np.ndarray:
    weight = np.where(dilate(scene.lungs, 2), np.float32(1), np.float32(FAR_FROM_LUNG_WEIGHT))
    return np.stack([scene.labels, weight, scene.lesions, scene.lesion_weight], axis=-1, dtype=np.float32)


def train(run: TrainingRun) -> keras.Model:
    chests = training_chests(run)
    tumours = real_tumours(load_cubes(run.data, run.training_folds), chests)
    # The demo's phantom, with other vessels, is one more chest.
    chests.append(label_chest("phantom", chest_phantom((), (1.0, 1.0, 2.0), seed=1), ()))
    sources = [SceneSource(chest) for chest in chests]
    del chests

    def scene(rng: np.random.Generator, shape: tuple[int, ...]) -> SyntheticChest:
        healthy = (
            plain_chest(rng, shape) if rng.random() < 0.04 else sources[rng.integers(len(sources))].scene(rng, shape)
        )
        return diseased(rng, healthy, tumours)

    def next_batch(rng: np.random.Generator) -> Minibatch:
        count, shape = BATCHES[rng.integers(len(BATCHES))]
        scenes = [scene(rng, shape) for _ in range(count)]
        return np.stack([each.windowed for each in scenes])[..., None], np.stack([_truth(each) for each in scenes])

    return fit(run, "anatomy", build, anatomy_loss, next_batch, STEPS)
