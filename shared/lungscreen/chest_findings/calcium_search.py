"""Proposing coronary calcium: what is dense and lies in the fat on the heart's surface."""

import numpy as np
from scipy import ndimage

from lungscreen.anatomy.organs import Organ
from lungscreen.chest_findings.agatston import CALCIUM_HU, MAX_LESION_MM3, SLAB_MM, label_lesions, score_lesion
from lungscreen.chest_findings.calcium import CORONARY_CALCIUM
from lungscreen.chest_findings.heart import Heart
from lungscreen.chest_findings.noise import noise_in
from lungscreen.chest_findings.slabs import slabs_of, smoothed
from lungscreen.imaging.morphology import dilate, erode
from lungscreen.imaging.resampling import resample_labels
from lungscreen.imaging.volume import Grid, Image, Volume, bounding_box
from lungscreen.records import CalciumLesion, ChestFinding, Technique

SMOOTHINGS_MM = (0.0, 0.5, 0.75, 1.0)
QUIET_HU = 18  # blood then lies five standard deviations under calcium
TOO_NOISY_HU = 30
NOISE_DEVIATIONS = 2  # by which a proposal's peak clears the threshold

BELOW_CARINA_MM = 15  # where the coronary arteries may begin
BODY_VOXELS = 4  # a ball of this radius fits the heart, and neither the sternum nor a usual descending aorta
REACH_VOXELS = 3  # from that body to the arteries in its fat
BONE_VOXELS = 2
FRONT_MM = 12  # of the body: costal cartilage lies this near to its front
BACK_MM = 18  # and the oesophagus, the bronchi and the aorta to its back
ROOT_BELOW_CARINA_MM = 45
LEFT_MAIN_FROM_AORTA_MM = 10  # above the root, the arteries lie to the left of the aorta's centre

# Calcium of this size has a core this dense. The haze that a moving border leaves has none.
HAZE_MM3 = 100
CORE_HU = 300

AROUND_MM = 16.0
FAT_HU = (-200, -20)
MIN_FAT_SHARE = 0.1  # valves and their rings lie in blood and muscle
AIR_BELOW_HU = -400
MAX_AIR_SHARE = 0.3
CLEAR_OF_AIR_MM = 3.0  # nearer lie bronchial cartilage, and the bright rim that a sharp kernel draws


def _body(heart: Heart) -> Image | None:
    """The heart without the vessels and the wall that its label takes in."""
    labelled = heart.organs.values == Organ.HEART
    box = bounding_box(labelled, margin=REACH_VOXELS + 2)
    grid = heart.organs.grid.cropped(box)
    top = max(round(grid.to_index((0, 0, heart.carina_z_mm - BELOW_CARINA_MM))[0]), 0)
    core = erode(labelled[box], BODY_VOXELS)
    core[top:] = False
    if not core.any():
        return None
    pieces = ndimage.label(core)[0]
    body = dilate(pieces == np.bincount(pieces[core]).argmax(), BODY_VOXELS)
    body[top:] = False
    return Image(body, grid).cropped(bounding_box(body, margin=REACH_VOXELS + 2))


def _coronary_zone(heart: Heart, body: Image) -> Image:
    x, y, z = np.moveaxis(body.grid.to_mm(np.moveaxis(np.indices(body.grid.shape), 0, -1)), -1, 0)
    rows = y[body.values]
    organs = resample_labels(heart.organs, body.grid)
    zone = dilate(body.values, REACH_VOXELS) & ~dilate(np.isin(organs, (Organ.BONE, Organ.AIRWAY)), BONE_VOXELS)
    zone &= (y > rows.min() + FRONT_MM) & (y < rows.max() - BACK_MM) & (z < heart.carina_z_mm - BELOW_CARINA_MM)
    zone &= (z < heart.carina_z_mm - ROOT_BELOW_CARINA_MM) | (x > heart.aorta_mm[:, 0].mean() + LEFT_MAIN_FROM_AORTA_MM)
    return Image(zone, body.grid)


def _around(slabs: Image, lesion: CalciumLesion, width_mm: float) -> np.ndarray:
    return slabs.values[slabs.grid.box_of(Grid((1, 1, 1), (width_mm, width_mm, 0.1), lesion.center_mm))]


def _lies_in_fat(slabs: Image, lesion: CalciumLesion) -> bool:
    if _around(slabs, lesion, 2 * CLEAR_OF_AIR_MM).min() < AIR_BELOW_HU:
        return False
    hu = _around(slabs, lesion, AROUND_MM)
    hu = hu[hu < CALCIUM_HU]
    fat = np.count_nonzero((hu > FAT_HU[0]) & (hu < FAT_HU[1]))
    return bool(fat > MIN_FAT_SHARE * hu.size and np.count_nonzero(hu < AIR_BELOW_HU) <= MAX_AIR_SHARE * hu.size)


def _is_like_a_plaque(lesion: CalciumLesion) -> bool:
    return lesion.volume_mm3 <= (MAX_LESION_MM3 if lesion.peak_hu >= CORE_HU else HAZE_MM3)


def _lesions(slabs: Image, zone: Image, noise_hu: float) -> list[CalciumLesion]:
    labels = label_lesions(slabs)
    bright = (slabs.values >= CALCIUM_HU + NOISE_DEVIATIONS * noise_hu) & resample_labels(zone, slabs.grid)
    boxes = ndimage.find_objects(labels)
    lesions = []
    for label in np.setdiff1d(labels[bright], [0]):
        box = boxes[label - 1]
        if any(part.start == 0 or part.stop == size for part, size in zip(box, labels.shape, strict=True)):
            continue  # it runs on, away from the heart
        lesion = score_lesion(slabs.cropped(box), labels[box] == label)
        in_zone = zone.values[zone.grid.nearest_voxel(lesion.center_mm)]
        if in_zone and _is_like_a_plaque(lesion) and _lies_in_fat(slabs, lesion):
            lesions.append(lesion)
    lesions.sort(key=lambda lesion: -lesion.center_mm[2])
    return [lesion.changed(number=number) for number, lesion in enumerate(lesions, 1)]


def propose_calcium(volume: Volume, heart: Heart | None, technique: Technique) -> ChestFinding:
    """Lesions for the reader to accept, from the top down; or why there can be no score."""
    finding = ChestFinding(kind=CORONARY_CALCIUM.name)
    if technique.has_contrast:
        return finding.changed(not_measured="the scan has contrast")
    body = _body(heart) if heart else None
    if heart is None or body is None:
        return finding.changed(not_measured="the heart was not found")
    plain = slabs_of(volume, SLAB_MM, volume.grid.box_of(body.grid))
    for smoothing_mm in SMOOTHINGS_MM:
        slabs = smoothed(plain, smoothing_mm)
        if (noise_hu := noise_in(heart.blood, slabs)) <= QUIET_HU:
            break
    if noise_hu > TOO_NOISY_HU:
        return finding.changed(not_measured="the scan is too noisy")
    lesions = _lesions(slabs, _coronary_zone(heart, body), noise_hu)
    return finding.changed(source="proposed", lesions=lesions, smoothing_mm=smoothing_mm)
