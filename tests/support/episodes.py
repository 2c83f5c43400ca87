"""Importing messages, and looking up what became of a visit by the hospital's own number."""

import json

from bus_schemas.messages.facts import in_role
from tests.support.hl7_feed import message, segment
from tests.support.logs import events
from tests.support.real_data import load, site, timelines
from tests.support.rig import ROOT
from wardtwin.intake.erasure import subjects_of
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.pseudonyms import pseudonyms_of

CASES = ROOT / "tests" / "wardtwin" / "intake" / "cases"


def load_case(home, kind, name, **settings):
    given = None if home.log_path.exists() else site(**settings)
    return import_files(home, kind, Files([CASES / name], given))


def load_hl7(home, *messages, **options):
    return load(home, "hl7", "".join(messages), **options)


def load_fhir(home, *resources, **options):
    return load(home, "fhir", "\n".join(map(json.dumps, resources)), **options)


def adt(event, when, visit="V1", ward="Elm", *more, patient="M1", account="", pv1=None, **times):
    """A message of May 2024, `when` being like 011000. `times` may give `sent` or `recorded`."""
    at, recorded, sent = (
        f"202405{each}"
        for each in (
            when,
            times.get("recorded", when),
            times.get("sent", times.get("recorded", when)),
        )
    )
    return message(
        f"ADT^{event}",
        sent,
        segment("EVN", {1: event, 2: recorded, 6: at}),
        segment("PID", {1: "1", 3: patient, 18: account}),
        *more,
        segment("PV1", {1: "1", 2: "I", 3: ward, 19: visit} | (pv1 or {})),
    )


class Episodes:
    """The events of a log as finally known, by visit or appointment number."""

    def __init__(self, home):
        self._pseudonyms, logged = pseudonyms_of(home), events(home)
        self.timelines, self._steps = timelines(logged), {}
        for event in logged:
            if event.type == "timeline.corrected":
                self._steps[event.subject] = list(event.data.now)
            elif event.subject:
                self._steps.setdefault(event.subject, []).append(event)

    def subject(self, number, role=None, scope="visit"):
        pseudonym = self._pseudonyms.of(scope, number)
        return in_role(role, pseudonym) if role else pseudonym

    def __getitem__(self, visit):
        return [step[:3] for step in self.timelines.get(self.subject(visit), [])]

    def steps(self, number, role=None, scope="visit"):
        """Each event's type, time and data."""
        return [
            (
                step.type,
                f"{step.time:%m-%d %H:%M}",
                step.data.model_dump(mode="json", exclude_none=True),
            )
            for step in self._steps.get(self.subject(number, role, scope), [])
        ]


def erasable(home, number, visits, kind="patient"):
    """Which of these visits an erasure of the number would remove."""
    pseudonyms = pseudonyms_of(home)
    with home.log() as log, home.sequencer():
        subjects = subjects_of(home, log, number, kind)
    return [visit for visit in visits if pseudonyms.of("visit", visit) in subjects]
