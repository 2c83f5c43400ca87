from datetime import date
from typing import get_args
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from agents.admitter import no_show_training
from agents.admitter.model_file import Admitter, admitter_in
from agents.admitter.no_show import Case, Kind, lead_days
from agents.admitter.no_show_training import KnownCase, train_no_show
from agents.models import Model
from bus_schemas.errors import BadInput
from twin.calendar import DAY, instant
from twin.state.clinic import Booking

UTC = ZoneInfo("UTC")
FIRST = instant(date(2026, 1, 1), UTC)


def population(count=3000):
    """Bookings over 100 days, and the true chance of absence of each."""
    rng, outcomes, chances = np.random.default_rng(0), [], []
    for number in range(count):
        age, area = float(rng.integers(18, 90)), str(rng.choice(["north", "south"]))
        chances.append(1 / (1 + np.exp((age - 20) / 15 - 1.5 * (area == "north"))))
        traits = {"age": age, "area": area, "note": f"patient {number}"}
        if number % 10 == 0:
            traits["age"] = "unknown"
        starts = FIRST + number * 100 // count * DAY
        booking = Booking(0, starts - int(rng.integers(0, 5)) * DAY, traits)
        outcomes.append(KnownCase(Case(booking, starts), bool(rng.random() < chances[-1])))
    return outcomes, np.array(chances)


@pytest.fixture(scope="module")
def trained():
    return train_no_show(population()[0], UTC)


def test_five_classifiers_compete_and_the_winner_is_calibrated(trained):
    (model, found), (outcomes, chances) = trained, population()
    assert list(found.validation) == list(get_args(Kind))
    assert all(score.auc > 0.7 for score in found.validation.values())
    assert found.validation[found.winner].auc == max(s.auc for s in found.validation.values())
    assert (found.validation_from, found.test_from) == (date(2026, 3, 6), date(2026, 3, 22))
    assert (
        found.test.auc > roc_auc_score([o.absent for o in outcomes[2400:]], chances[2400:]) - 0.03
    )
    assert found.test.brier < found.baseline.brier
    assert found.test_without_same_day.bookings < found.test.bookings == 600
    scores = model.scores([each.case for each in outcomes[2400:]], UTC)
    assert np.abs(scores - chances[2400:]).mean() < 0.06


def test_the_test_days_teach_nothing(trained):
    outcomes, _ = population()
    flipped = outcomes[:2400] + [KnownCase(case, not absent) for case, absent in outcomes[2400:]]
    model, found = train_no_show(flipped, UTC)
    files = [Admitter(no_show=each).to_model().to_bytes() for each in (model, trained[0])]
    assert files[0] == files[1]
    assert found.test.auc == pytest.approx(1 - trained[1].test.auc)
    assert b"patient 7" not in files[0]


@pytest.mark.parametrize("kind", get_args(Kind))
def test_every_kind_survives_its_file_and_scores_an_unknown_patient(kind):
    outcomes, _ = population(400)
    traits = no_show_training._traits(outcomes)
    model = no_show_training._fit(kind, traits, *no_show_training._table(outcomes, traits, UTC))
    stored = Model.from_bytes(Admitter(no_show=model).to_model().to_bytes(), "the file")
    cases = [outcomes[1].case, Case(Booking(3, FIRST, {"area": "east"}), FIRST)]
    scores = admitter_in(stored).no_show.scores(cases, UTC)
    assert scores.tolist() == model.scores(cases, UTC).tolist()
    assert ((scores > 0) & (scores < 1)).all()


def test_too_little_history_is_named():
    with pytest.raises(BadInput, match="import appointments"):
        train_no_show([], UTC)
    with pytest.raises(BadInput, match="from 2027-01-01 there are 0 kept and 0 missed"):
        train_no_show(population(400)[0], UTC, date(2027, 1, 1))


def test_a_booking_timed_after_its_dated_visit_is_same_day():
    assert lead_days(Case(Booking(0, FIRST + 18 * 3600), FIRST), UTC) == 0
    assert lead_days(Case(Booking(0, FIRST - 1), FIRST), UTC) == 1
