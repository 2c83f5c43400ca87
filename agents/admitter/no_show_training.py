"""Choosing, calibrating and testing a no-show model, on splits by time.

The days before the test are split again. Five classifiers learn from the earlier ones, and the
later ones pick the winner and calibrate it. The winner then learns from both, and only it meets
the test days.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from agents.admitter.no_show import Case, Kind, NoShowModel, Recipe, Trait, inputs_of, lead_days
from agents.network import Floats
from agents.policy import Progress, quietly
from agents.trees import flatten
from bus_schemas.errors import BadInput
from twin.calendar import local_day

HELD_OUT_SHARE = 0.2
MIN_OF_EACH_OUTCOME = 10  # in each of the three periods
MIN_CATEGORY = 20  # a rarer value teaches nothing, and could point to a person
MAX_TRAITS = 100
MAX_NEIGHBOUR_POINTS = 10_000
MAX_FITTED = 200_000  # the latest bookings


class KnownCase(NamedTuple):
    case: Case
    absent: bool


@dataclass(frozen=True)
class NoShowScore:
    """`auc` is `None` where everybody came, or nobody."""

    bookings: int
    auc: float | None
    brier: float


@dataclass(frozen=True)
class NoShowFindings:
    """`baseline` gives every booking of the test the earlier days' share of absences."""

    winner: Kind
    validation_from: date
    test_from: date
    trained_on: int
    traits: list[str]
    validation: dict[Kind, NoShowScore]
    test: NoShowScore
    test_without_same_day: NoShowScore | None
    baseline: NoShowScore


def train_no_show(
    outcomes: Sequence[KnownCase],
    zone: ZoneInfo,
    test_from: date | None = None,
    progress: Progress = quietly,
) -> tuple[NoShowModel, NoShowFindings]:
    """By default the test takes the days of the last fifth of the bookings."""
    earlier, test, test_from = _split(
        sorted(outcomes, key=lambda o: o.case.starts), zone, test_from
    )
    fitting, validation, validation_from = _split(earlier, zone, None)
    traits = _traits(fitting)
    learnt, inputs = _table(fitting, traits, zone), _table(validation, traits, zone)[0]
    candidates = {}
    for kind in progress(get_args(Kind), "Comparing classifiers"):
        candidates[kind] = _calibrated(_fit(kind, traits, *learnt), inputs, _absent(validation))
    scores = {kind: _score(validation, chances) for kind, (_, chances) in candidates.items()}
    winner = max(scores, key=lambda kind: scores[kind].auc or 0)

    traits = _traits(earlier)
    recipe = candidates[winner][0].model_copy(update={"traits": traits})
    model = NoShowModel(recipe, _fit(winner, traits, *_table(earlier, traits, zone)).arrays)
    chances = model.scores([each.case for each in test], zone)
    ahead = [row for row, each in enumerate(test) if lead_days(each.case, zone)]
    return model, NoShowFindings(
        winner=winner,
        validation_from=validation_from,
        test_from=test_from,
        trained_on=min(len(earlier), MAX_FITTED),
        traits=[trait.name for trait in traits],
        validation=scores,
        test=_score(test, chances),
        test_without_same_day=_score([test[r] for r in ahead], chances[ahead]) if ahead else None,
        baseline=_score(test, np.full(len(test), _absent(earlier).mean())),
    )


def _split(
    outcomes: Sequence[KnownCase], zone: ZoneInfo, first_day: date | None
) -> tuple[Sequence[KnownCase], Sequence[KnownCase], date]:
    if not outcomes:
        raise BadInput(
            "the log has no appointment whose outcome is known: "
            "load some with `wardtwin import appointments`"
        )
    days = [local_day(each.case.starts, zone) for each in outcomes]
    first_day = first_day or days[int(len(days) * (1 - HELD_OUT_SHARE))]
    cut = sum(day < first_day for day in days)
    for side, part in (("before", outcomes[:cut]), ("from", outcomes[cut:])):
        missed = sum(each.absent for each in part)
        if min(missed, len(part) - missed) < MIN_OF_EACH_OUTCOME:
            raise BadInput(
                f"too few appointments to split by time: {side} {first_day} there are "
                f"{len(part) - missed:,} kept and {missed:,} missed, and each must be at least "
                f"{MIN_OF_EACH_OUTCOME}"
            )
    return outcomes[:cut], outcomes[cut:], first_day


def _traits(outcomes: Sequence[KnownCase]) -> tuple[Trait, ...]:
    known: dict[str, list[tuple[float | str, bool]]] = {}
    for case, absent in outcomes:
        for name, value in (case.booking.traits or {}).items():
            known.setdefault(name, []).append((value, absent))
    usual, traits = float(_absent(outcomes).mean()), []
    for name in sorted(known, key=lambda name: (-len(known[name]), name))[:MAX_TRAITS]:
        numbers = [value for value, _ in known[name] if not isinstance(value, str)]
        if 2 * len(numbers) > len(known[name]):
            traits.append(Trait(name=name, otherwise=float(np.median(numbers))))
            continue
        seen = Counter(str(value) for value, _ in known[name])
        missed = Counter(str(value) for value, absent in known[name] if absent)
        shares = {
            value: (missed[value] + MIN_CATEGORY * usual) / (count + MIN_CATEGORY)
            for value, count in sorted(seen.items())
            if count >= MIN_CATEGORY
        }
        traits.append(Trait(name=name, categories=shares, otherwise=usual))
    return tuple(traits)


def _absent(outcomes: Sequence[KnownCase]) -> NDArray[np.bool_]:
    return np.array([each.absent for each in outcomes])


def _table(
    outcomes: Sequence[KnownCase], traits: Sequence[Trait], zone: ZoneInfo
) -> tuple[Floats, NDArray[np.bool_]]:
    return inputs_of([each.case for each in outcomes], traits, zone), _absent(outcomes)


def _fit(
    kind: Kind, traits: tuple[Trait, ...], inputs: Floats, absent: NDArray[np.bool_]
) -> NoShowModel:
    inputs, absent = inputs[-MAX_FITTED:], absent[-MAX_FITTED:]
    centre, scale = inputs.mean(axis=0), np.where(np.ptp(inputs, axis=0), inputs.std(axis=0), 1)
    scaled = (inputs - centre) / scale
    growth = {"min_samples_leaf": 25, "random_state": 0}
    arrays: dict[str, NDArray[Any]]
    match kind:
        case "nearest_neighbours":
            kept = slice(None, None, 1 + len(scaled) // MAX_NEIGHBOUR_POINTS)
            arrays = {"points": scaled[kept].astype(np.float32), "absent": absent[kept]}
        case "logistic_regression":
            line = LogisticRegression(max_iter=500).fit(scaled, absent)
            arrays = {"weights": line.coef_[0], "bias": line.intercept_}
        case "tree":
            tree = DecisionTreeClassifier(max_depth=6, **growth).fit(scaled, absent)
            arrays = flatten([tree], column=1)
        case "random_forest":
            forest = RandomForestClassifier(max_depth=14, max_samples=0.6, **growth)
            arrays = flatten(forest.fit(scaled, absent).estimators_, column=1)
        case "boosting":
            boosted = GradientBoostingClassifier(
                init="zero", learning_rate=0.08, max_depth=6, max_features="sqrt", **growth
            ).fit(scaled, absent)
            arrays = flatten(boosted.estimators_[:, 0])
            arrays["values"] = boosted.learning_rate * arrays["values"]
    return NoShowModel(
        Recipe(kind=kind, traits=traits), arrays | {"centre": centre, "scale": scale}
    )


def _calibrated(
    model: NoShowModel, inputs: Floats, absent: NDArray[np.bool_]
) -> tuple[Recipe, Floats]:
    """Platt's scaling, and the chances that it gives. It never turns a ranking upside down."""
    log_odds = model.log_odds(inputs)[:, None]
    line = LogisticRegression().fit(log_odds, absent)
    if line.coef_[0, 0] < 0:
        log_odds = np.zeros_like(log_odds)
        line.fit(log_odds, absent)
    calibration = {"slope": float(line.coef_[0, 0]), "shift": float(line.intercept_[0])}
    return model.recipe.model_copy(update=calibration), line.predict_proba(log_odds)[:, 1]


def _score(outcomes: Sequence[KnownCase], chances: Floats) -> NoShowScore:
    absent = _absent(outcomes)
    auc = float(roc_auc_score(absent, chances)) if 0 < absent.sum() < len(absent) else None
    return NoShowScore(len(absent), auc, float(brier_score_loss(absent, chances, pos_label=True)))
