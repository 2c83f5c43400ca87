"""Finding all that a log holds about one person."""

from replay.log import EventLog
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import Scope, pseudonyms_of
from wardtwin.intake.store.records import Records, has_tables


def subjects_of(home: Home, log: EventLog, identifier: str, scope: Scope = "patient") -> set[str]:
    """The subjects of a patient under any merged number, or one visit, appointment or listing."""
    if not has_tables(log.db):
        return set()
    pseudonyms, records = pseudonyms_of(home, to_look_up=True), Records(log.db)
    pseudonym = pseudonyms.of(scope, identifier)
    if scope != "patient":
        return {record.subject for record in records.load([pseudonym]) if record and record.said}
    return {
        subject for alias in records.aliases(pseudonym) for subject in records.mentioning(alias)
    }
