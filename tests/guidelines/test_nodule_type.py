import pytest

from lungscreen.guidelines.nodule_type import with_type
from lungscreen.guidelines.policy import Policy


@pytest.mark.parametrize(
    ("mm", "volume_mm3", "core_mm", "texture", "size_by", "types"),
    [
        (10, 520, 10, 0.9, "diameter", ("solid", None)),
        (8, 268, 0, 0.1, "diameter", ("non_solid", None)),
        (12, 900, 5, 0.1, "diameter", ("part_solid", None)),
        (9, 380, 0, 0.5, "diameter", ("solid", "non_solid")),
        (9, 380, 5.5, 0.5, "diameter", ("solid", "part_solid")),
        (7.5, 300, 5, 0.5, "diameter", ("part_solid", "solid")),  # 3 either way
        (7.5, 300, 5, 0.5, "volume", ("solid", "part_solid")),  # 4A against 3
        (8.2, 200, 5, 0.5, "volume", ("part_solid", "solid")),
    ],
)
def test_the_plausible_type_with_the_higher_category_wins(ball, mm, volume_mm3, core_mm, texture, size_by, types):
    nodule = ball(mm, volume_mm3=volume_mm3, core_mm=core_mm, core_volume_mm3=round(0.52 * core_mm**3))
    typed = with_type(nodule.changed(hsnet=nodule.hsnet.changed(texture=texture)), None, Policy(size_by=size_by))
    assert (typed.type, typed.other_type) == types
