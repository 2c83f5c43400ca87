"""A simulated hospital, followed by a shadow twin through nothing but extracts and HL7."""

import json
from collections import Counter
from datetime import date, timedelta

import tomlkit

from replay.log.history import daily_census
from tests.support import rig
from tests.support.hl7_feed import ADT, SIU, VISIT_PREFIX, hl7_messages, send
from tests.support.logs import bodies
from wardtwin.home import Home
from wardtwin.intake.importing import Files, import_files
from wardtwin.services.runs import Run, simulate

HISTORY_DAYS = 43
_OPENING = {"stays": "ward.admitted", "listings": "waitlist.joined", "bookings": "clinic.booked"}


class Shadowing:
    """A shadow twin that gets extracts first, then an HL7 feed and a second waitlist."""

    def __init__(self, folder, site, days):
        self.folder, self.site = folder, site
        self.simulated, self.shadow = Home(folder / "simulated"), Home(folder / "shadow")
        staff = site.model_copy(update={"agents": site.agents.model_validate(_NO_AGENTS)})
        simulate(self.simulated, Run(staff, "shadow", seed=3, days=HISTORY_DAYS + days))
        self.begins, self.halfway, self.ends = (
            str(site.start + timedelta(HISTORY_DAYS + each)) for each in (0, days // 2, days)
        )
        self.events = self._events()

    def run(self, *options):
        """Return the acknowledgements, and all that the twin printed."""
        told = [each for each in self.events if each["type"] in ADT or each["type"] in SIU]
        due = [
            (event["time"], text)
            for event, text in zip(told, hl7_messages(told, self.site), strict=True)
            if event["data"].get("session", event["time"]) >= self.begins
        ]
        real = self.site.model_dump(mode="json", exclude_none=True)
        real["intake"]["late_after_minutes"] = 0  # as the simulator has it
        (site_file := self.folder / "site.toml").write_text(tomlkit.dumps(real))
        eve = date.fromisoformat(self.begins) - timedelta(1)
        stays = Files([self._stays(told)], self.site, since=self.site.start, as_of=eve)
        import_files(self.shadow, "stays", stays)
        import_files(self.shadow, "waitlist", Files([self._waitlist(self.begins)]))
        data = "--data", self.shadow.path
        with rig.Service(
            "up", "--hl7-port", 0, "--port", 0, "--site", site_file, *data, *options
        ) as up:
            address = up.says(r"HL7: +(\S+)")[1]
            answers = send(address, [text for at, text in due if at < self.halfway])
            rig.wardtwin("import", "waitlist", self._waitlist(self.halfway), *data)
            answers += send(address, [text for at, text in due if at >= self.halfway])
            rig.wait_for(lambda: not self.shadow.state().questions.open, "the last answers")
            assert up.interrupt() == 0, up.output
        return answers, up.output

    def census(self, home):
        """The census to compare, less the feed's last midnight, which is still to come."""
        with home.log() as log:
            days = [day for day in daily_census(log) if day.complete]
        last = str(date.fromisoformat(self.ends) - timedelta(1))
        return {d.date: {u: n for u, n in d.units.items() if n} for d in days if str(d.date) < last}

    def visits(self, home):
        return Counter(
            (e["time"], *(e["data"][key] for key in ("provider", "session", "slot", "kind")))
            for e in map(json.loads, bodies(home))
            if e["type"] == "clinic.visit_started" and e["time"] >= self.begins
        )

    def _events(self):
        events = list(map(json.loads, bodies(self.simulated)))
        (opened,) = (each["data"] for each in events if each["type"] == "site.opened")
        earlier = [
            f | {"type": kind, "seq": 0} for key, kind in _OPENING.items() for f in opened[key]
        ]
        return sorted(earlier, key=lambda event: event["time"]) + events

    def _stays(self, told):
        numbers = {s: n for n, s in enumerate(dict.fromkeys(e["subject"] for e in told), start=1)}
        rows = {}
        for event in told:
            at, subject, data = event["time"], event["subject"], event["data"]
            if event["type"] == "ward.admitted" and at < self.begins:
                rows[subject] = [
                    f"{VISIT_PREFIX}{numbers[subject]}",
                    data["unit"],
                    data["route"],
                    at,
                    "",
                ]
            elif event["type"] == "ward.discharged" and at < self.begins:
                rows[subject][-1] = at
        return self._table("id,unit,route,admitted,discharged", rows)

    def _waitlist(self, before):
        rows = {}
        for event in (each for each in self.events if each["time"] < before):
            at, subject = event["time"], event.get("subject")
            if event["type"] == "waitlist.joined":
                rows[subject] = [subject, event["data"]["patient_class"], at, "", ""]
            elif subject in rows and event["type"] in ("ward.admitted", "waitlist.left"):
                rows[subject][3 if event["type"] == "ward.admitted" else 4] = at
        return self._table("id,class,joined,admitted,left", rows)

    def _table(self, header, rows):
        (path := self.folder / "extract.csv").write_text(
            "\n".join([header, *map(",".join, rows.values())])
        )
        return path


_NO_AGENTS = dict.fromkeys(("admitter", "delay", "planner"), "off")
