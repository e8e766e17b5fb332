"""JSON log lines without patient facts."""

import json
import logging
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime
from pathlib import Path


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{
                key: getattr(record, key)
                for key in ("study", "stage", "destination", "seconds")
                if hasattr(record, key)
            },
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's text may quote the data that caused it; its type and place cannot.
            frames = traceback.extract_tb(record.exc_info[2])[-8:]
            line["error"] = record.exc_info[0].__name__
            line["where"] = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("lungscreen_services").setLevel(logging.INFO)
    # These quote the values of the files and messages that they handle.
    for name in (
        "pydicom",
        "nibabel",
        "python_multipart",
        "pynetdicom",
        "dicomweb_client",
        "highdicom",
        "urllib3",
        "pika",
        "hl7",
    ):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    # Python's own hooks would print an exception's text.
    threading.excepthook = lambda fault: logging.getLogger(__name__).error("a thread ended", exc_info=fault.exc_value)
    sys.excepthook = lambda kind, error, _: logging.getLogger(__name__).error("the process ended", exc_info=error)
    warnings.simplefilter("ignore")
