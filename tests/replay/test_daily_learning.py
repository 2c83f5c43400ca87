import shutil
from threading import Event

import pytest

from agents.admitter import solver
from agents.admitter.daily import learn_from
from agents.admitter.model_file import admitter_in, shipped
from agents.admitter.rules import rules_of
from replay.ports import Watcher
from tests.support.clinics import clinic_site
from tests.support.logs import bodies, events
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

# The shipped network expects a walk-in at most slots. From the second start on, few come.
BUSY = clinic_site(daily_learning=True)
QUIET = clinic_site(daily_learning=True, demand={"walk_ins_per_slot": 0.1})


def begun(path):
    simulate(Home(path), Run(BUSY, days=0))
    return Home(path)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    home = begun(tmp_path_factory.mktemp("learnt"))
    simulate(home, Run(QUIET, days=2))
    return home


def test_a_better_model_takes_over_by_an_event_and_the_old_one_is_kept(learnt):
    reviewed = events(learnt, "model.reviewed")
    assert [event.time.isoformat()[:16] for event in reviewed] == [
        "2026-01-06T00:00",
        "2026-01-07T00:00",
    ]
    reviews = [event.data.reviews[0] for event in reviewed]
    assert [review.sessions for review in reviews] == [8, 16]
    assert reviews[0].adopted
    assert reviews[0].demand.walk_ins_per_slot < 0.3
    assert reviews[0].demand.late_share == QUIET.clinic.demand.late_share
    changes = events(learnt, "model.changed")
    assert len(changes) == sum(review.adopted for review in reviews)

    first = events(learnt, "site.configured")[-1].data.agents["admitter"].model
    rules = rules_of(QUIET)
    old, new = (
        solver.expected_ledger(
            rules,
            solver.sample_books(rules, 8),
            admitter_in(learnt.models.load(each)).network_of(""),
        )
        for each in (first, changes[-1].data.model)
    )
    assert new > old + 1


def test_a_run_stopped_between_the_days_end_and_the_learning_goes_on_alike(learnt, tmp_path):
    home, stop = begun(tmp_path / "data"), Event()
    midnight = events(learnt, "model.reviewed")[0]

    class StopAtMidnight(Watcher):
        def committed(self, entries, state):
            if state.seq >= midnight.seq - 1:
                stop.set()

    simulate(home, Run(QUIET, days=2), [StopAtMidnight()], stop=stop)
    assert len(bodies(home)) < len(bodies(learnt))
    simulate(home, Run(days=2))
    assert bodies(home) == bodies(learnt)


def test_nothing_is_learnt_twice_or_unasked(learnt, tmp_path):
    home = Home(shutil.copytree(learnt.path, tmp_path / "data"))
    simulate(home, Run(days=2))
    assert bodies(home) == bodies(learnt)
    simulate(Home(tmp_path / "off"), Run(clinic_site(), days=1))
    assert not events(Home(tmp_path / "off"), "model.reviewed", "model.changed")


def test_a_candidate_that_is_no_better_is_not_adopted():
    current = shipped().network_of("")
    assert not learn_from(current.rules.demand, current, seed=1).is_better
