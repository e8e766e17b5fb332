"""What the anatomy network tells apart."""

from enum import IntEnum

ANATOMY_VOXEL_MM = 4


class Organ(IntEnum):
    """In the order of the network's output channels. One more channel follows them: lesions in the lungs."""

    OUTSIDE = 0
    RIGHT_LUNG = 1  # the whole cavity, whatever fills it
    LEFT_LUNG = 2
    AIRWAY = 3  # the trachea and main bronchi
    HEART = 4  # with the great vessels
    BONE = 5
    ABDOMEN = 6  # what lies below the diaphragm
    BODY = 7  # the rest of it


LUNGS = (Organ.RIGHT_LUNG, Organ.LEFT_LUNG)
