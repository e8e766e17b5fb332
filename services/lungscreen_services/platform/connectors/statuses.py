"""What DICOM's status codes mean to a client. STOW-RS gives the same codes as its failure reasons."""

from pynetdicom.status import code_to_category

from lungscreen.errors import LungscreenError, SetupError, UnavailableError

PENDING = (0xFF00, 0xFF01)
CANCELLED = 0xFE00
CANNOT_MOVE = 0xA702
UNKNOWN_DESTINATION = 0xA801
ALREADY_STORED = (
    0x0111,  # duplicate SOP instance
    0xB00E,  # Azure's 45070
)
BUSY = (
    0x0213,  # resource limitation
    *range(0xA700, 0xA800),  # out of resources
    0xB00F,  # Azure's 45071: another request is storing this instance
)


def is_done(code: int) -> bool:
    """Success, or a warning: 0001, 0107, 0116 and all of Bxxx."""
    return code_to_category(code) in ("Success", "Warning")


def status_error(name: str, request: str, code: int) -> LungscreenError:
    if code in BUSY:
        return UnavailableError(f"{name} is busy or out of resources: it answers {request} with status {code:04X}")
    return SetupError(f"{name} answers {request} with status {code:04X}")
