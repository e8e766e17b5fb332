"""All that the software measures in the rest of the chest."""

from lungscreen.anatomy.lobes import Lobes
from lungscreen.chest_findings.calcium_search import propose_calcium
from lungscreen.chest_findings.emphysema import EMPHYSEMA
from lungscreen.chest_findings.heart import Heart
from lungscreen.chest_findings.lung_density import measure_emphysema
from lungscreen.chest_findings.noise import noise_in, soft_tissue
from lungscreen.imaging.volume import Image, Volume
from lungscreen.records import ChestFinding, Result


def add_chest_findings(result: Result, volume: Volume, organs: Image, lobes: Lobes) -> Result:
    """With noise, contrast, emphysema and proposed calcium. `volume` is the region that is kept beside the result."""
    heart = Heart.find(organs, lobes.sides)
    even = heart.blood if heart else soft_tissue(organs)
    technique = result.technique.changed(
        noise_hu=round(noise_in(even, Image(volume.hu, volume.grid)), 1),
        aorta_hu=heart.aorta_hu(volume) if heart else None,
    )
    if result.unseen_lung:
        emphysema = ChestFinding(kind=EMPHYSEMA.name, not_measured="the lungs are not wholly seen")
    else:
        emphysema = measure_emphysema(volume, lobes, organs, even)
    return result.changed(technique=technique, chest_findings=[emphysema, propose_calcium(volume, heart, technique)])
