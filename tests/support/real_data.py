"""Importing and feeding real data in the test's own process."""

from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

from bus_schemas.messages.envelope import Message
from bus_schemas.messages.facts import Appointment, Merge, Movement, Renumbering
from bus_schemas.messages.intake import Reported
from bus_schemas.site import Site
from replay.log.history import daily_census
from tests.support.reading import at
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.live import Live
from wardtwin.intake.pseudonyms import pseudonyms_of

FIRST_DAY = date(2024, 1, 1)


def site(**settings):
    """A site with the planner off, unless the settings name one."""
    return Site.model_validate({"agents": {"planner": "off"}} | settings)


def load(home, kind, text, *, dry_run=False, **options):
    """Import a table that is given as text."""
    path = home.path.parent / f"{kind}.csv"
    path.write_text(text)
    if not home.log_path.exists():
        options.setdefault("site", site())
    return import_files(home, kind, Files([path], **options), dry_run=dry_run)


def day(number):
    return FIRST_DAY + timedelta(number)


def steady(days, per_day=20, *, as_of=None):
    """Stays of one to four nights, so 50 are in a bed. Later discharges are not known yet."""
    rows = ["id,admitted,discharged"]
    for number in days:
        for each in range(per_day):
            ends = number + 1 + each % 4
            left = "" if as_of is not None and ends > as_of else day(ends)
            rows.append(f"V{number}x{each},{day(number)},{left}")
    return "\n".join(rows)


def census(home, *, complete=None):
    with home.log() as log:
        days = daily_census(log)
    return {each.date: each.occupied for each in days if complete in (None, each.complete)}


def state(home):
    with home.log() as log:
        return log.state()


def timelines(events):
    """Each subject's events as finally known: (type, time, unit and bed if any)."""
    known = {}
    for event in events:
        if event.type == "timeline.corrected":
            known[event.subject] = list(map(_brief, event.data.now))
        elif event.subject and event.type.startswith(("ward.", "waitlist.", "clinic.")):
            known.setdefault(event.subject, []).append(_brief(event))
    return {subject: steps for subject, steps in known.items() if steps}


def _brief(step):
    place = [getattr(step.data, name, None) for name in ("unit", "bed")]
    return step.type.split(".")[1], f"{step.time:%m-%d %H:%M}", *filter(None, place)


class Feed:
    """A live twin without agents or a bus, on a wall clock that the test moves."""

    def __init__(self, home, sequencer, site, wall):
        self.wall, self.state, self._sequencer = at(wall), sequencer.state, sequencer
        self.key_id = pseudonyms_of(home).key_id
        self.world = Live(sequencer, home.models, site, lambda: self.wall)

    def send(self, *facts):
        kinds = {"movements": Movement, "appointments": Appointment, "merges": Merge}
        kinds["renumberings"] = Renumbering
        lists = {name: [f for f in facts if type(f) is kind] for name, kind in kinds.items()}
        report = Reported(key_id=self.key_id, **lists)
        sent = datetime.now(UTC)
        self.world.take(Message(id="1", source="feed", type=report.TYPE, time=sent, data=report))

    def wait_until(self, wall):
        while self.world.next_at() <= at(wall):
            self.wall = self.world.next_at()
            self.world.step()
        self.wall = at(wall)


@contextmanager
def live(home, site=None, wall="2030-01-01T00:00"):
    with home.sequencer() as sequencer:
        yield Feed(home, sequencer, site, wall)
        sequencer.commit()
