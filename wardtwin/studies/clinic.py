"""One replication of the clinic."""

from bus_schemas.messages.clinic import Closed
from twin.calendar import DAY
from wardtwin.studies.metrics import Measurements, add
from wardtwin.studies.trial import Trial

EVERYONE = "all providers"
DAYS = 14  # no session depends on another, so short replications lose nothing


def measure(trial: Trial, seed: int) -> Measurements:
    state, clinic = trial.start(seed), trial.site.clinic
    assert clinic
    found: Measurements = {}
    for event in trial.events(state, seed, state.clock + DAYS * DAY):
        if not isinstance(event.data, Closed):
            continue
        tally, minutes = event.data.tally, clinic.slot_minutes
        booked = tally.booked_visits + tally.booked_overtime
        walk_ins = tally.walk_in_visits + tally.walk_in_overtime
        session = {
            "ledger_per_session": (event.data.ledger or 0.0, 1),
            "turned_away_share": (tally.turned_away, tally.turned_away + walk_ins),
            "booked_wait_minutes": (tally.booked_wait * minutes, booked),
            "walk_in_wait_minutes": (tally.walk_in_wait * minutes, walk_ins),
            "overtime_minutes": (tally.overtime * minutes, 1),
            "idle_share": (tally.idle_slots, clinic.slots),
        }
        for group in (event.data.provider, EVERYONE):
            for metric, (total, count) in session.items():
                add(found, metric, group, total, count)
    groups = [*clinic.providers, EVERYONE]
    return dict(sorted(found.items(), key=lambda item: groups.index(item[0][1])))
