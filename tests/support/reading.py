"""Reading files in the test's own process."""

import time
from datetime import datetime

from bus_schemas.site import Site
from bus_schemas.site.reading import TableFormat
from wardtwin.intake.clock import ClockRule
from wardtwin.intake.pseudonyms import Pseudonyms
from wardtwin.intake.readers.kinds import KINDS
from wardtwin.intake.readers.source import Source

KEY = Pseudonyms("a key for tests")


def read(kind, *paths, site=None, skip=False, doubtful_file=None, **options):
    site = Site.model_validate(site or {})
    form, clock = TableFormat(**options), ClockRule(int(time.time()), site.zone)
    return KINDS[kind].read(Source(paths, site, KEY, form, skip, doubtful_file, clock))


def at(text):
    """The instant of an ISO time, in UTC unless it has an offset."""
    return int(datetime.fromisoformat(text if text[-6] in "+-" else f"{text}Z").timestamp())
