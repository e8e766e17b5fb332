"""What the labelling rules cannot survive, pasted into a scene so that its labels stay true."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.organs import ANATOMY_VOXEL_MM, LUNGS, Organ
from lungscreen.imaging.morphology import dilate, erode
from lungscreen.imaging.resampling import LEVELS_PER_HU, resample, share_bytes, window
from lungscreen.imaging.volume import Box, Grid
from lungscreen.nodules.views import CUBE
from lungscreen.training.augmentation import random_view
from lungscreen.training.chests.labelled import LabelledChest
from lungscreen.training.chests.scenes import SyntheticChest, ripple
from lungscreen.training.cubes import Cubes

MASS_MM = (11.0, 120.0)
MIN_TUMOUR_MM = 13.0
TUMOUR_VOXELS = 26


@dataclass(frozen=True)
class Tumour:
    """A real one in a cube; its diameter is in the cube's voxels."""

    image: np.ndarray
    mask: np.ndarray
    diameter: float


def real_tumours(cubes: Cubes, chests: Sequence[LabelledChest]) -> list[Tumour]:
    """The large nodules of the cubes. Those of the whole scans are few and the largest, so each is listed often."""
    table = cubes.table
    sizes = (table["long_mm"] + table["short_mm"]).to_numpy() / 2
    rows = np.flatnonzero((sizes >= min(MIN_TUMOUR_MM, sizes.max())) & (table["texture"] >= 3) | (sizes == sizes.max()))
    tumours = [Tumour(cubes.images[row], cubes.masks[row], sizes[row]) for row in rows]
    for chest in chests:
        for mark in (mark for mark in chest.marks if mark.kind == "tumour" and mark.diameter_mm >= 20):
            grid = Grid.around(mark.center_mm, CUBE, mark.diameter_mm / TUMOUR_VOXELS)
            image = resample(chest.windowed, grid)
            mask = resample(chest.lesions, grid) / 255
            tumours += [Tumour(image.astype(np.uint8), share_bytes(mask), TUMOUR_VOXELS)] * 8
    return tumours


def _random_voxel(rng: np.random.Generator, mask: np.ndarray) -> np.ndarray | None:
    members = np.flatnonzero(mask)
    return np.array(np.unravel_index(rng.choice(members), mask.shape)) if len(members) else None


def _distance_mm(
    scene: SyntheticChest, voxel: np.ndarray, stretch: Sequence[float] | np.ndarray = (1, 1, 1)
) -> np.ndarray:
    parts = zip(scene.axes, voxel * ANATOMY_VOXEL_MM, stretch, strict=True)
    return np.sqrt(sum(((axis - np.float32(at)) / np.float32(by)) ** 2 for axis, at, by in parts))


def _within(distance_mm: np.ndarray, radius_mm: float, edge_mm: float = ANATOMY_VOXEL_MM) -> np.ndarray:
    return np.clip(0.5 + (np.float32(radius_mm) - distance_mm) / np.float32(edge_mm), 0, 1)


def _fill_lung(
    scene: SyntheticChest, probability: np.ndarray, lungs: np.ndarray, windowed: np.ndarray | float, box: Box = ()
) -> None:
    """Also the voxels that the pleura runs through, or a dark seam would give the paste away."""
    reach = dilate(lungs, 1) & (scene.labels[box] != Organ.AIRWAY) & (scene.labels[box] != Organ.OUTSIDE)
    scene.windowed[box] += probability * reach * np.maximum(windowed - scene.windowed[box], 0)


def _tumour_at_size(rng: np.random.Generator, tumour: Tumour, diameter_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Its grey levels and its share of each voxel."""
    size = int(1.6 * diameter_mm / ANATOMY_VOXEL_MM) + 3
    zoom = tumour.diameter / diameter_mm * ANATOMY_VOXEL_MM / 2
    view = random_view(rng, 2 * size, 0.0, zoom, tumble=1.0)
    mask, real = view.sample(tumour.mask)
    # Enlarged, a nodule's edge would be far more blurred than a mass's.
    mask = np.clip(0.5 + (mask * real / 255 - 0.5) * max(1, 0.7 / zoom), 0, 1)

    def halved(values: np.ndarray) -> np.ndarray:
        return np.asarray(sum(values[z::2, y::2, x::2] for z, y, x in np.ndindex(2, 2, 2)) / np.float32(8))

    tissue = np.float32(window(rng.triangular(-10, 35, 110)))
    if rng.random() < 0.3:
        return np.minimum(halved(view.sample(tumour.image)[0]) * np.float32(1.05), tissue), halved(mask)
    return np.full((size,) * 3, tissue), halved(mask)


def add_mass(rng: np.random.Generator, scene: SyntheticChest, tumours: Sequence[Tumour]) -> None:
    """Anywhere in a lung, and often centred on the wall, the diaphragm or the mediastinum. Some are hollow."""
    lungs = scene.lungs
    center = _random_voxel(rng, lungs & ~erode(lungs, 2) if rng.random() < 0.5 else lungs)
    if center is None:
        return
    diameter = float(np.exp(rng.uniform(*np.log(MASS_MM))))
    windowed, probability = _tumour_at_size(rng, tumours[int(rng.integers(len(tumours)))], diameter)
    if rng.random() < 0.3:  # a haze or spicules around it
        haze = ndimage.uniform_filter(probability, 3) * np.clip(0.6 + 0.5 * ripple(rng, probability.shape, 0.7), 0, 1)
    else:
        haze = np.zeros_like(probability)
    first = center - len(probability) // 2
    box = tuple(
        slice(max(at, 0), min(at + len(probability), size)) for at, size in zip(first, lungs.shape, strict=True)
    )
    own = tuple(slice(part.start - at, part.stop - at) for part, at in zip(box, first, strict=True))
    side = scene.labels[box] == scene.labels[tuple(center)]
    _fill_lung(scene, np.maximum(probability, haze)[own], side, windowed[own], box)
    lesion = probability[own] * side
    if diameter > 18 and rng.random() < 0.15:
        depth = ndimage.distance_transform_edt(lesion > 0.5) + 0.4 * ripple(rng, lesion.shape, 1.5) * lesion
        air = np.clip(depth - rng.uniform(0.9, max(0.7 * depth.max(), 1)), 0, 1)
        scene.windowed[box] *= 1 - 0.95 * air
    scene.lesions[box] = np.maximum(scene.lesions[box], lesion)
    # A small lesion has few voxels, and must count all the same.
    scene.lesion_weight[box][lesion > 0.3] = np.clip(np.sqrt(2500 / (lesion.sum() + 1)), 1, 6)


def add_effusion(rng: np.random.Generator, scene: SyntheticChest) -> None:
    lung = scene.labels == rng.choice(LUNGS) if rng.random() < 0.7 else scene.lungs
    if not lung.any():
        return
    z, y, _ = scene.axes
    by_the_wall = 1 - ndimage.uniform_filter(lung.astype(np.float32), 9)
    depth = y - np.float32(rng.uniform(0, 0.45)) * z + np.float32(rng.uniform(20, 110)) * by_the_wall
    probability = _within(-depth, -np.quantile(depth[lung][::5], 1 - 0.6 * rng.uniform(0.2, 1) ** 2))
    _fill_lung(scene, probability, lung, window(rng.uniform(0, 30)))
    scene.lesions *= 1 - probability * lung


def add_dense_lung(rng: np.random.Generator, scene: SyntheticChest) -> None:
    """Ground glass, or consolidation, which cannot be told from a mass."""
    lungs = scene.lungs
    shape = scene.windowed.shape
    if (center := _random_voxel(rng, lungs)) is None:
        return
    consolidated = rng.random() < 0.35
    radius = rng.uniform(20, 70) if consolidated else rng.uniform(35, 250)
    distance = _distance_mm(scene, center) + np.float32(rng.uniform(0, 14)) * ripple(rng, shape, 3.0)
    density = rng.uniform(0.65, 1.1) if consolidated else rng.uniform(0.15, 0.62)
    patchy = np.float32(density) + np.float32(rng.uniform(0, 0.3) * density) * ripple(
        rng, shape, rng.choice([0.7, 1.5])
    )
    probability = _within(distance, radius, rng.uniform(4, 30)) * np.clip(patchy, 0, 1)
    _fill_lung(scene, probability, lungs, window(20))
    scene.lesion_weight[(probability > 0.3) & lungs & (scene.lesions < 0.3) & consolidated] = 0


def add_bullae(rng: np.random.Generator, scene: SyntheticChest) -> None:
    if (center := _random_voxel(rng, scene.lungs)) is not None:
        probability = _within(_distance_mm(scene, center), rng.uniform(20, 120), 20) * (scene.lesions == 0)
        scene.blend(probability * erode(scene.lungs, 1) * np.float32(rng.uniform(0.5, 1)), -1000)


def add_bowel_gas(rng: np.random.Generator, scene: SyntheticChest) -> None:
    """A stomach bubble or loops of colon, up to the diaphragm, which is then thinner than a voxel."""
    abdomen = scene.labels == Organ.ABDOMEN
    lungs = scene.lungs
    under = abdomen & dilate(lungs, 1)
    if (center := _random_voxel(rng, under)) is None:
        return
    distance = _distance_mm(scene, center - (rng.uniform(0, 7), 0, 0), np.exp(rng.normal(0, 0.25, 3)))
    if rng.random() < 0.5:
        gas = _within(distance, rng.uniform(20, 60)) * _within(scene.axes[1], ANATOMY_VOXEL_MM * (center[1] + 8))
    else:
        loops = ripple(rng, abdomen.shape, rng.choice([1.5, 3.0])) + np.float32(rng.uniform(-0.7, 0.5))
        gas = _within(distance, rng.uniform(35, 110)) * np.clip(3 * loops, 0, 1)
    gas *= abdomen & ~dilate(scene.labels == Organ.OUTSIDE, 3) & (scene.windowed > window(-700))
    scene.blend(np.where(under, np.float32(rng.uniform(0.1, 0.65)), 1) * gas, rng.uniform(-1000, -800))


def add_diaphragm_hump(rng: np.random.Generator, scene: SyntheticChest) -> None:
    """An eventration. It rises gently from the dome, where a mass stands on it at an angle."""
    lungs = scene.lungs
    on_dome = lungs[1:] & (scene.labels[:-1] == Organ.ABDOMEN)
    if (center := _random_voxel(rng, on_dome)) is None:
        return
    width = rng.uniform(16, 45)
    from_axis = _distance_mm(scene, center, (1e4, *np.exp(rng.normal(0, 0.25, 2))))[0]
    rise_mm = rng.uniform(0.3, 1.0) * width * np.exp(-0.5 * np.square(from_axis / width))
    rise_mm *= on_dome.any(axis=0)
    levels = np.arange(len(lungs), dtype=np.float32)[:, None, None]
    probability = np.clip(on_dome.argmax(axis=0) + 1 + rise_mm / ANATOMY_VOXEL_MM - levels, 0, 1).astype(np.float32)
    probability *= (rise_mm > 2) & (scene.lesions == 0)
    lung = scene.labels == scene.labels[center[0] + 1, center[1], center[2]]
    _fill_lung(scene, probability, lung, window(rng.uniform(-100, 80)))
    scene.labels[lung & (probability > 0.5)] = Organ.ABDOMEN


def add_fat_pad(rng: np.random.Generator, scene: SyntheticChest) -> None:
    """Fat beside the heart or on the diaphragm, which bulges into the lung."""
    lungs = scene.lungs
    heart, abdomen = (dilate(scene.labels == organ, 3) for organ in (Organ.HEART, Organ.ABDOMEN))
    if (center := _random_voxel(rng, heart & abdomen & dilate(lungs, 1) & ~lungs)) is None:
        return
    distance = _distance_mm(scene, center, np.exp(rng.normal(0, 0.3, 3))) + 3 * ripple(rng, lungs.shape, 1.5)
    probability = _within(distance, rng.uniform(12, 35)) * (scene.lesions == 0)
    _fill_lung(scene, probability, lungs, window(rng.uniform(-130, -70)))
    scene.labels[lungs & (probability > 0.5)] = Organ.BODY


def add_tracheostomy(rng: np.random.Generator, scene: SyntheticChest) -> None:
    airway = np.argwhere(scene.labels == Organ.AIRWAY)
    if len(airway):
        center = airway[int(len(airway) * rng.uniform(0.75, 1))]
        channel = _within(_distance_mm(scene, center, (1, 1e4, 1)), rng.uniform(3, 8))
        channel *= (scene.axes[1] < center[1] * ANATOMY_VOXEL_MM) & ~scene.lungs
        scene.blend(channel, -1000)


def add_pads(rng: np.random.Generator, scene: SyntheticChest) -> None:
    """Foam, couch shells, arms and fittings around the body, which enclose air that is no lung."""
    outside = scene.labels == Organ.OUTSIDE
    if (center := _random_voxel(rng, outside & dilate(~outside, 6))) is None:
        return
    radius = float(np.exp(rng.uniform(np.log(5), np.log(170))))
    distance = _distance_mm(scene, center, (rng.choice([1, 3, 1e3]), *np.exp(rng.normal(0, 0.4, 2))))
    whole = _within(distance, radius) * outside
    scene.blend(whole * np.float32(rng.uniform(0.3, 1) if radius > 40 else 1), rng.uniform(-100, 300))
    if radius > 40 or rng.random() < 0.3:
        scene.blend(_within(distance, radius - rng.uniform(3, 14)) * outside, rng.uniform(-1000, -720))


def remove_lung(rng: np.random.Generator, scene: SyntheticChest) -> None:
    lung = scene.labels == rng.choice(LUNGS)
    _fill_lung(scene, np.ones(1, np.float32), lung, window(rng.uniform(0, 45)))
    scene.labels[lung] = Organ.BODY
    scene.lesions[lung] = 0


def change_contrast(rng: np.random.Generator, scene: SyntheticChest) -> None:
    blood = (scene.labels == Organ.HEART) & (scene.windowed > window(-20))
    scene.blend(blood * np.float32(rng.uniform(0.5, 1)), 40 if rng.random() < 0.6 else rng.uniform(80, 350))


def narrow_the_field(rng: np.random.Generator, scene: SyntheticChest) -> None:
    middle = np.array(scene.windowed.shape) / 2 + rng.normal(0, 4, 3)
    beyond = _distance_mm(scene, middle, (1e4, 1, 1)) > rng.uniform(105, 180)
    scene.windowed[beyond] = 0
    scene.labels[beyond] = Organ.OUTSIDE
    scene.lesions[beyond] = 0


def diseased(rng: np.random.Generator, scene: SyntheticChest, tumours: Sequence[Tumour]) -> SyntheticChest:
    for chance, change in (
        (0.4, change_contrast),
        (0.3, add_diaphragm_hump),
        (0.25, add_fat_pad),
        (0.1, add_bullae),
        (0.25, add_dense_lung),
        (0.45, add_bowel_gas),
        (0.1, add_tracheostomy),
        (0.35, add_pads),
    ):
        if rng.random() < chance:
            change(rng, scene)
    for _ in range(rng.choice([0, 0, 1, 2, 3, 5])):
        add_mass(rng, scene, tumours)
    for chance, change in ((0.16, add_effusion), (0.03, remove_lung), (0.15, narrow_the_field)):
        if rng.random() < chance:
            change(rng, scene)
    noise = ripple(rng, scene.windowed.shape, 0.3) * np.float32(rng.uniform(3, 22) * LEVELS_PER_HU)
    windowed = scene.windowed * np.float32(rng.normal(1, 0.015)) + np.float32(rng.normal(0, 2.5)) + noise
    return replace(scene, windowed=np.clip(windowed, 0, 255))
