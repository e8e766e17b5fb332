"""Ways in which the scan falls short of what the guidelines assume."""

from collections.abc import Iterator

from lungscreen.guidelines.cautions.reading import Doubt, Reading

THICKEST_MM = 2.5
DOSE_LIMIT_MGY = 3.0
STANDARD_KG = 70.0
HEAVY_NOISE_HU = 100  # a third of the step from lung to faint ground glass


def technique(reading: Reading) -> Iterator[Doubt]:
    result = reading.result
    scan = result.technique
    if scan.slice_mm > THICKEST_MM + 0.05:
        yield Doubt(
            f"Slices of {scan.slice_mm:.3g} mm are thicker than the {THICKEST_MM} mm that nodules need; "
            "small ones may be missed, and sizes are less exact"
        )
    is_screening = reading.is_lung_rads if result.referral.screening is None else result.referral.screening
    weight_kg = result.patient.weight_kg
    limit_mgy = DOSE_LIMIT_MGY * max((weight_kg or 0) / STANDARD_KG, 1)
    if is_screening and scan.ctdi_vol_mgy and round(scan.ctdi_vol_mgy, 1) > round(limit_mgy, 1):
        whose = "this patient's weight" if weight_kg else "a patient of standard size"
        yield Doubt(
            f"The dose (CTDIvol {scan.ctdi_vol_mgy:.1f} mGy) is over the screening limit "
            f"of {limit_mgy:.1f} mGy for {whose}"
        )
    if scan.noise_hu and scan.noise_hu >= HEAVY_NOISE_HU:
        yield Doubt(f"Heavy noise ({scan.noise_hu:.0f} HU) may hide ground glass and imitate calcium")
    if scan.contrast_seen and not scan.contrast:
        yield Doubt(f"The aorta shows contrast ({scan.aorta_hu} HU), which the scan's header does not record")
