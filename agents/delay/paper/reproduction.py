"""The paper's experiments on the reference ward, under its random split and on a separate run."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import precision_recall_fscore_support

from agents.delay.examples import Examples, empty_ward, paper_examples
from agents.delay.features import Floats, paper_feature_kinds, paper_features, scene_of
from agents.delay.obstacles import waitlist_of
from agents.delay.paper import policy, published
from agents.delay.scores import auc
from agents.delay.trial import answer_of, observe
from agents.policy import Progress, quietly
from bus_schemas.messages.envelope import Message, data_of, subject_of
from bus_schemas.messages.waitlist import Joined
from bus_schemas.site.file import reference_site
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.draws import key_of
from twin.kernel.play import play
from twin.state import State

REPLICATIONS = 20
TEST_EVERY = 3  # of the separate run's patients, since each costs a set of rollouts
TOP_LEVELS = 4

Figures = dict[str, float | None]
_OUTCOMES = ("admitted_percent", "wait_days", "admitted_per_week")
_CLASSIFYING = ("auc", "precision", "recall")
_REGRESSING = ("mad", "rmse")


@dataclass(frozen=True)
class ClassResult:
    """A row of Table 2: our mean over the replications, and their standard deviation."""

    patient_class: str
    paper: Figures
    ours: Figures
    sd: Figures


@dataclass(frozen=True)
class PaperAccuracy:
    """A cell of Table 3 or 4. The rollouts are scored on the separate run's patients."""

    patients: str
    model: str
    paper: Figures
    random_split: Figures
    separate_run: Figures
    rollouts: Figures


@dataclass(frozen=True)
class Importance:
    """A kind of feature: the single tree's splits on it in its top levels, and the AUC that the
    boosted trees lose when it is shuffled."""

    kind: str
    features: int
    top_splits: int
    random_split: float
    separate_run: float


@dataclass(frozen=True)
class WardReproduction:
    training_patients: int
    separate_patients: int
    table2: list[ClassResult]
    table3: list[PaperAccuracy]
    table4: list[PaperAccuracy]
    importance: list[Importance]


def reproduce(
    days: int = policy.DAYS, seed: int = 0, progress: Progress = quietly
) -> WardReproduction:
    ward, rng = waitlist_of(reference_site()), np.random.default_rng(seed)
    run = paper_examples(ward, key_of("training", seed), days)
    separate, rollouts = _separate_run(ward, key_of("separate", seed), days, progress)
    table3, table4, importance = [], [], []
    for group in progress(list(published.CLASSIFIERS), "Fitting the paper's models"):
        ours, theirs = run.rows(_members(ward, group, run)), _members(ward, group, separate)
        others, ceiling = separate.rows(theirs), rollouts[theirs]

        taught, split = _four_to_one(policy.undersampled(ours, rng), rng)
        models = _fitted(policy.classifiers(seed), taught.inputs, taught.admitted)
        best = _classifying(ceiling[:, 0], others, threshold=ours.admitted.mean())
        for name, printed in zip(models, published.CLASSIFIERS[group], strict=True):
            chances = models[name].predict_proba
            near, far = (_classifying(chances(e.inputs)[:, 1], e) for e in (split, others))
            table3.append(
                PaperAccuracy(group, name, _named(_CLASSIFYING, printed), near, far, best)
            )
        if group == "all":
            importance = list(_importance(ward, models, split, others, rng))

        others, ceiling = others.rows(others.admitted), ceiling[others.admitted]
        taught, split = _four_to_one(ours.rows(ours.admitted), rng)
        models = _fitted(policy.regressors(seed), taught.inputs, taught.wait_days)
        best = _regressing(ceiling[:, 2], others)
        for name, errors in zip(models, published.REGRESSORS[group], strict=True):
            near, far = (_regressing(models[name].predict(e.inputs), e) for e in (split, others))
            table4.append(PaperAccuracy(group, name, _named(_REGRESSING, errors), near, far, best))
    table2 = list(_outcomes(ward, days, seed))
    return WardReproduction(
        len(run.inputs), len(separate.inputs), table2, table3, table4, importance
    )


def _outcomes(ward: Waitlist, days: int, seed: int) -> Iterator[ClassResult]:
    figures = np.zeros((len(ward.classes), REPLICATIONS, len(_OUTCOMES)))
    for replication in range(REPLICATIONS):
        played = play(empty_ward(ward), key_of(replication, seed), (days + 90) * DAY)
        counted = (played.joined > 0.1 * days * DAY) & (played.joined <= 0.9 * days * DAY)
        for index in range(len(ward.classes)):
            ours = counted & (played.patient_class == index)
            waits = (played.ended - played.joined)[ours & played.admitted] / DAY
            per_week = len(waits) * 7 / (0.8 * days)
            figures[index, replication] = 100 * len(waits) / ours.sum(), waits.mean(), per_week
    for name, each in zip(ward.classes, figures, strict=True):
        columns = published.OUTCOMES[name], each.mean(axis=0), each.std(axis=0, ddof=1)
        yield ClassResult(name, *(_named(_OUTCOMES, column) for column in columns))


def _separate_run(
    ward: Waitlist, seed: int, days: int, progress: Progress
) -> tuple[Examples, Floats]:
    """The paper's features, and the rollouts' answers, for patients of another run."""

    def ask(state: State, event: Message) -> Floats:
        scene = scene_of(state, ward, data_of(event, Joined).patient_class, subject_of(event))
        return np.append(answer_of("rollouts", None, state, event), paper_features(ward, scene))

    answers, fates = observe(ward, seed, int(0.8 * days), ask, TEST_EVERY, progress)
    return Examples(np.array(answers)[:, 4:], *fates), np.array(answers)[:, :4]


def _members(ward: Waitlist, group: str, examples: Examples) -> NDArray[np.bool_]:
    return np.array([group in ("all", name) for name in ward.classes])[examples.patient_class]


def _four_to_one(examples: Examples, rng: np.random.Generator) -> tuple[Examples, Examples]:
    is_taught = rng.permutation(len(examples.inputs)) < 0.8 * len(examples.inputs)
    return examples.rows(is_taught), examples.rows(~is_taught)


def _fitted(models: dict[str, Any], inputs: Floats, labels: NDArray[Any]) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {name: model.fit(inputs, labels) for name, model in models.items()}


def _named(names: tuple[str, ...], values: Iterable[float | None]) -> Figures:
    pairs = zip(names, values, strict=True)
    return {name: None if value is None else round(float(value), 3) for name, value in pairs}


def _classifying(chances: Floats, examples: Examples, threshold: float = 0.5) -> Figures:
    """Precision and recall are the mean of both outcomes', weighted to balance as in the paper."""
    admitted = examples.admitted
    weights = 1 / np.where(admitted, admitted.sum(), (~admitted).sum())
    precision, recall, *_ = precision_recall_fscore_support(
        admitted, chances > threshold, average="macro", sample_weight=weights, zero_division=0
    )
    return _named(_CLASSIFYING, (auc(chances, admitted), precision, recall))


def _regressing(waits: Floats, examples: Examples) -> Figures:
    errors = waits - examples.wait_days
    return _named(_REGRESSING, (abs(errors).mean(), np.sqrt((errors**2).mean())))


def _importance(
    ward: Waitlist,
    models: dict[str, Any],
    split: Examples,
    separate: Examples,
    rng: np.random.Generator,
) -> Iterator[Importance]:
    kinds, tree = np.array(paper_feature_kinds(ward)), models["single tree"].tree_
    is_top = (tree.compute_node_depths() <= TOP_LEVELS) & (tree.feature >= 0)

    def lost(kind: str, examples: Examples) -> float:
        shuffled = np.where(kinds == kind, rng.permutation(examples.inputs), examples.inputs)
        whole, without = (
            auc(models["boosted trees"].predict_proba(inputs)[:, 1], examples.admitted) or 0
            for inputs in (examples.inputs, shuffled)
        )
        return round(whole - without, 3)

    for kind, features in Counter(kinds.tolist()).items():
        top_splits = int((kinds[tree.feature[is_top]] == kind).sum())
        yield Importance(kind, features, top_splits, lost(kind, split), lost(kind, separate))
