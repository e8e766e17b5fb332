"""From the loose frames of a series to an evenly spaced stack, or the reason why there is none."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lungscreen.errors import RefusedError
from lungscreen.imaging import limits
from lungscreen.imaging.dicom.acquisitions import by_acquisition, continued, with_most_lung
from lungscreen.imaging.dicom.headers import Frame, slice_normal
from lungscreen.imaging.dicom.pixels import read_hu
from lungscreen.imaging.orientation import align_to_lps
from lungscreen.imaging.sources import Files
from lungscreen.imaging.volume import AIR_HU, Volume

ORIENTATION_TOLERANCE = 2e-3
PIXEL_SPACING_TOLERANCE_MM = 1e-3
SAME_POSITION_MM = 0.02
# Scanners round positions, to a tenth of a millimetre at worst.
POSITION_TOLERANCE_MM = 0.11
STEP_TOLERANCE = 0.1
STRAY_SHARE = 0.05
MIN_AXIAL_COSINE = 0.82  # gantries tilt by up to 30 degrees


@dataclass(frozen=True)
class Stack:
    frames: tuple[Frame, ...]  # in order along the slice normal
    notes: tuple[str, ...] = ()

    @property
    def affine(self) -> np.ndarray:
        """From (slice, row, column) to LPS. The step comes from the positions, so it holds any gantry tilt."""
        first = self.frames[0]
        last = self.frames[-1]
        affine = np.eye(4)
        affine[:3, 0] = np.subtract(last.position, first.position) / (len(self.frames) - 1)
        affine[:3, 1] = np.multiply(first.orientation[3:], first.pixel_spacing[0])
        affine[:3, 2] = np.multiply(first.orientation[:3], first.pixel_spacing[1])
        affine[:3, 3] = first.position
        return affine

    def with_note(self, note: str) -> "Stack":
        return Stack(self.frames, (*self.notes, note))

    @property
    def step_mm(self) -> float:
        return float(abs(self.affine[2, 0]))


def _same_plane_layout(one: Frame, other: Frame) -> bool:
    def close(a: tuple[float, ...], b: tuple[float, ...], tolerance: float) -> bool:
        return all(abs(p - q) <= tolerance for p, q in zip(a, b, strict=True))

    return (
        one.size == other.size
        and close(one.orientation, other.orientation, ORIENTATION_TOLERANCE)
        and close(one.pixel_spacing, other.pixel_spacing, PIXEL_SPACING_TOLERANCE_MM)
    )


def is_axial(frame: Frame) -> bool:
    across_x, across_y, _, down_x, down_y, _ = frame.orientation
    return abs(across_x * down_y - across_y * down_x) >= MIN_AXIAL_COSINE


def _levels(frames: Sequence[Frame]) -> np.ndarray:
    return np.array([frame.position for frame in frames]) @ slice_normal(frames[0])


def _by_position(frames: Sequence[Frame]) -> list[list[Frame]]:
    levels = _levels(frames)
    order = np.argsort(levels, kind="stable")
    breaks = np.flatnonzero(np.diff(levels[order]) > SAME_POSITION_MM) + 1
    return [[frames[index] for index in group] for group in np.split(order, breaks)]


def _are_copies(files: Files, frames: Sequence[Frame]) -> bool:
    if len(frames) == 1:
        return True
    first = read_hu(files, frames[:1])
    return all(np.array_equal(first, read_hu(files, [frame])) for frame in frames[1:])


def _one_frame_a_position(files: Files, frames: Sequence[Frame]) -> Stack:
    groups = _by_position(frames)
    if clash := next((group for group in groups if not _are_copies(files, group)), None):
        raise RefusedError(f"two different slices lie at one position, z = {clash[0].position[2]:.1f} mm")
    copies = len(frames) - len(groups)
    notes = (f"Exact copies of slices were dropped: {copies}.",) if copies else ()
    return Stack(tuple(group[0] for group in groups), notes)


def _check_even(frames: Sequence[Frame]) -> None:
    steps = np.diff(_levels(frames))
    usual = float(np.sort(steps)[(len(steps) - 1) // 2])
    tolerance = max(POSITION_TOLERANCE_MM, STEP_TOLERANCE * usual)
    odd = np.flatnonzero(np.abs(steps - usual) > tolerance)
    if odd.size:
        low, high = sorted(frame.position[2] for frame in frames[odd[0] : odd[0] + 2])
        cause = "there is a gap, with slices missing," if steps[odd[0]] > usual else "the slice spacing is uneven"
        raise RefusedError(
            f"{cause} between z = {low:.1f} and {high:.1f} mm: a step of {steps[odd[0]]:.2f} mm, "
            f"where the usual spacing is {usual:.2f} mm"
        )
    positions = np.array([frame.position for frame in frames])
    if np.abs(positions - np.linspace(positions[0], positions[-1], len(frames))).max() > 2 * tolerance:
        raise RefusedError("the slice spacing is uneven: the positions drift from one straight, regular line")


def _even_stack(files: Files, frames: Sequence[Frame]) -> Stack:
    stack = _one_frame_a_position(files, frames)
    if len(stack.frames) < 2:
        raise RefusedError("there is only one slice")
    limits.check_voxels((len(stack.frames), *frames[0].size))
    _check_even(stack.frames)
    return stack


def _overlap(acquisitions: Sequence[Sequence[Frame]]) -> bool:
    ends = sorted((frames[0].position[2], frames[-1].position[2]) for frames in acquisitions)
    return any(above[0] < below[1] + SAME_POSITION_MM for below, above in itertools.pairwise(ends))


def _from_acquisitions(files: Files, acquisitions: Sequence[list[Frame]]) -> Stack:
    chosen = with_most_lung(files, acquisitions)
    stack = _even_stack(files, chosen)
    note = (
        f"The series holds {len(acquisitions)} acquisitions; number {chosen[0].acquisition}, which shows the most lung,"
    )
    with suppress(RefusedError):  # the others may be out of step with it
        longer = _even_stack(files, continued(files, chosen, acquisitions))
        if len(longer.frames) > len(stack.frames):
            return Stack(longer.frames, (f"{note} was used, and continued with slices of the others.",))
    return Stack(stack.frames, (f"{note} was used.",))


def _usual_layout(frames: Sequence[Frame]) -> list[Frame]:
    """Without the odd reference picture, of another size or field."""
    for model in (frames[len(frames) // 2], frames[0], frames[-1]):
        alike = [frame for frame in frames if _same_plane_layout(model, frame)]
        if len(frames) - len(alike) <= max(STRAY_SHARE * len(frames), 1) < len(alike) or len(alike) == len(frames):
            return alike
    raise RefusedError("the slices differ in size, pixel spacing or orientation")


def stack_frames(files: Files, frames: Sequence[Frame]) -> Stack:
    alike = _usual_layout(frames)
    if min(alike[0].pixel_spacing) <= 0:
        raise RefusedError("the pixel spacing is not positive")
    try:
        stack = _even_stack(files, alike)
    except RefusedError:
        acquisitions = by_acquisition(alike)
        # Some scanners number each slice or turn, and those are no phases to choose from.
        if not _overlap(acquisitions) or 2 * len(acquisitions) > len(alike):
            raise
        stack = _from_acquisitions(files, acquisitions)
    if strays := len(frames) - len(alike):
        return stack.with_note(f"Images of another size or orientation were left out: {strays}.")
    return stack


def read_stack(files: Files, stack: Stack) -> Volume:
    aligned = align_to_lps(read_hu(files, stack.frames), stack.affine, AIR_HU)
    return Volume(aligned.values, aligned.grid)
