"""A simulated log as the tables that a hospital would export, and their import."""

import csv

from wardtwin.home import Home
from wardtwin.intake.importing import Files, import_files

_STATUSES = {
    "clinic.cancelled": "cancelled",
    "clinic.no_show": "no_show",
    "clinic.turned_away": "turned_away",
    "clinic.visit_started": "seen",
}
_TIMES = {
    "clinic.booked": "booked",
    "clinic.cancelled": "cancelled",
    "clinic.arrived": "arrived",
    "clinic.walk_in": "arrived",
    "clinic.visit_started": "seen",
    "waitlist.joined": "joined",
    "waitlist.left": "left",
    "ward.admitted": "admitted",
    "ward.discharged": "discharged",
}


def rows_of(events, prefixes, slot_length=None):
    """A row for each subject that has events of these types."""
    rows = {}
    for event in events:
        opened = getattr(event.data, "bookings", ())
        for fact, data in [(each, each.data) for each in opened] or [(event, event.data)]:
            if fact.subject and data.TYPE.startswith(prefixes):
                row = rows.setdefault(fact.subject, {"id": f"P{fact.subject}"})
                row |= _cells(data, fact.time, slot_length)
    return list(rows.values())


def _cells(data, time, slot_length):
    names = {"provider": "provider", "unit": "unit", "route": "route", "patient_class": "class"}
    cells = {
        header: getattr(data, name) for name, header in names.items() if getattr(data, name, None)
    }
    if data.TYPE in _TIMES:
        cells[_TIMES[data.TYPE]] = time.isoformat()
    if data.TYPE in _STATUSES:
        cells["status"] = _STATUSES[data.TYPE]
    if data.TYPE == "clinic.booked":
        cells |= {"starts": (data.session + data.slot * slot_length).isoformat(), "walk_in": "no"}
    if data.TYPE == "clinic.walk_in":
        cells |= {"starts": time.isoformat(), "walk_in": "yes"}
    return cells


def imported(folder, kind, rows, site=None, without=(), **options):
    """Import the rows, less some columns, into the folder's data directory."""
    folder.mkdir(exist_ok=True)
    headers = [
        name for name in dict.fromkeys(key for row in rows for key in row) if name not in without
    ]
    with (folder / "extract.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, headers, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    home = Home(folder / "data")
    import_files(home, kind, Files([folder / "extract.csv"], site, **options))
    return home
