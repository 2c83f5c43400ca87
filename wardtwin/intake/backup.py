"""Backing up a data directory, while a twin may be writing it."""

from pathlib import Path

from bus_schemas.errors import BadInput, WardtwinError
from replay.log.backup import Verdict, copy_verified
from wardtwin.home import COPY, Home
from wardtwin.intake.spool import Spool


def back_up(home: Home, folder: Path) -> Verdict:
    """Make `folder` a data directory with the log, the models and the spool, and no secrets.

    It appears only once it has been verified.
    """
    try:
        with home.log() as log:
            if folder.exists() and any(folder.iterdir()):
                raise BadInput(f"{folder} is not empty: a backup goes into a new folder")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with home.scratch(COPY, elsewhere=folder.parent) as draft, Spool(home) as spool:
                spool.copy_to(Home(draft))  # first, since its messages move on into the log
                verdict = copy_verified(log, home.models, draft)
                draft.replace(folder)
    except OSError as error:
        raise WardtwinError(
            f"cannot write the backup {folder}: {error.strerror or error}"
        ) from None
    return verdict
