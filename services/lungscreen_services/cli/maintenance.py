"""`lungscreen backup`, `restore`, `purge` and `erase`."""

import math
import os
import pwd
from argparse import Namespace

from lungscreen.errors import InputError
from lungscreen_services.cli.terminal import say
from lungscreen_services.platform.config.settings import load_settings
from lungscreen_services.platform.context import Runtime
from lungscreen_services.platform.observability.logs import configure_logging
from lungscreen_services.workflow import backup as backups
from lungscreen_services.workflow import erasure, restoring, retention


def _operator() -> str:
    try:
        return f"Shell {pwd.getpwuid(os.getuid()).pw_name}"
    except KeyError:
        return f"Shell {os.getuid()}"


def _runtime(arguments: Namespace, must_exist: bool = True) -> Runtime:
    configure_logging()
    settings = load_settings()
    # A slip in the path must not pass for an empty backup, or a finished erasure.
    if must_exist and not (settings.database_url or (arguments.data / "lungscreen.sqlite").exists()):
        raise InputError(f"{arguments.data} holds no database")
    return Runtime(arguments.data, settings)


def backup(arguments: Namespace) -> None:
    runtime = _runtime(arguments)
    if arguments.file.resolve().is_relative_to(runtime.data / "studies"):
        raise InputError("the backup cannot lie among the files that it is to hold")
    say(f"Wrote the database and {backups.back_up(runtime, _operator(), arguments.file):,} files to {arguments.file}")


def restore(arguments: Namespace) -> None:
    count = restoring.restore(_runtime(arguments, must_exist=False), _operator(), arguments.file)
    say(f"Restored the database and {count:,} files")


def purge(arguments: Namespace) -> None:
    kept = retention.KeptLungs.FOR_COMPARISON
    if arguments.keep_lungs or arguments.remove_lungs:
        kept = retention.KeptLungs.ALL if arguments.keep_lungs else retention.KeptLungs.NONE
    count = retention.purge(_runtime(arguments), _operator(), arguments.days, kept)
    say(f"Removed the images of {count:,} studies")


def erase(arguments: Namespace) -> None:
    request = erasure.ErasureRequest(hospital_id=arguments.patient_id, only=arguments.only)
    count = erasure.erase_patient(_runtime(arguments), _operator(), request, math.inf)
    say(f"Erased the patient, with {count:,} studies. Backups and other systems keep their copies.")
