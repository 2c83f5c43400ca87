"""The predictor of Baldwa, Sehgal, Tandon and Ramamohan (2020), sections 3.2 and 4.

The policy deploys their best pair, the boosted trees. They give no interval, so ours is the
spread of each class's errors on a separate run.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from agents.delay.features import Floats, paper_features, scene_of
from agents.delay.learned import about
from agents.delay.obstacles import declining, waitlist_of
from agents.models import Model
from agents.policy import Policy, Progress, quietly
from agents.trees import flatten, leaves
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Action
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.waitlist import LEVELS, DelayPredicted, Percentiles
from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.state import State

if TYPE_CHECKING:
    from agents.delay.examples import Examples

DAYS = 2500
MIN_OF_EACH_OUTCOME = 20


def classifiers(seed: int) -> dict[str, Any]:
    """Table 3's four, unfitted. The network's inputs are standardised."""
    from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    return {
        "bagged trees": BaggingClassifier(n_estimators=10, random_state=seed),
        "boosted trees": GradientBoostingClassifier(n_estimators=100, random_state=seed),
        "neural network": _scaled(MLPClassifier((10, 10, 10), "relu", random_state=seed)),
        "single tree": DecisionTreeClassifier(max_depth=14, random_state=seed),
    }


def regressors(seed: int) -> dict[str, Any]:
    """Table 4's two, unfitted. The network's inputs and outputs are standardised."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    network = MLPRegressor(hidden_layer_sizes=(8, 12, 20), activation="tanh", random_state=seed)
    return {
        "neural network": TransformedTargetRegressor(
            _scaled(network), transformer=StandardScaler()
        ),
        "boosted trees": GradientBoostingRegressor(n_estimators=100, random_state=seed),
    }


def _scaled(network: Any) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), network)


def undersampled(examples: "Examples", rng: np.random.Generator) -> "Examples":
    """As many admitted as not, by dropping some of the commoner outcome. The order is random."""
    outcomes = [np.flatnonzero(examples.admitted == outcome) for outcome in (False, True)]
    kept = [rng.choice(rows, min(map(len, outcomes)), replace=False) for rows in outcomes]
    return examples.rows(rng.permutation(np.concatenate(kept)))


def train(ward: Waitlist, seed: int = 0, days: int = DAYS, progress: Progress = quietly) -> Model:
    from agents.delay.examples import paper_examples

    rng = np.random.default_rng(seed)
    taught, held = (paper_examples(ward, int(each), days) for each in rng.integers(2**62, size=2))
    balanced = undersampled(taught, rng)
    if len(balanced.inputs) < 2 * MIN_OF_EACH_OUTCOME:
        raise BadInput(
            "nearly every patient of this ward has the same outcome, so the paper's classifier "
            'has nothing to learn from: use agents.delay = "rollouts" or "learned"'
        )
    taught, held = taught.rows(taught.admitted), held.rows(held.admitted)
    tasks = [
        ("admit", classifiers(seed)["boosted trees"], balanced.inputs, balanced.admitted),
        ("wait", regressors(seed)["boosted trees"], taught.inputs, taught.wait_days),
    ]
    arrays = {"start": np.array(taught.wait_days.mean())}  # balanced odds start from zero
    for task, boosting, inputs, labels in progress(tasks, "Fitting the paper's trees"):
        trees = flatten(boosting.fit(inputs, labels).estimators_[:, 0])
        trees["values"] *= boosting.learning_rate
        arrays |= {f"{task}.{key}": array for key, array in trees.items()}
    errors = held.wait_days - arrays["start"] - _boosted(arrays, "wait", held.inputs)
    by_class = (errors[held.patient_class == index] for index in range(len(ward.classes)))
    arrays["errors"] = np.array([np.quantile(e if len(e) else errors, LEVELS) for e in by_class])
    return Model(arrays, about(ward, "paper"))


@declining
def predict(state: State, event: Message, name: str, model: Model | None) -> Action:
    assert model
    ward, arrays = waitlist_of(state.site), model.arrays
    scene = scene_of(state, ward, name, subject_of(event))
    inputs, deadline = paper_features(ward, scene), ward.classes[name].deadline_days
    wait = arrays["start"] + _boosted(arrays, "wait", inputs)
    waits = wait + arrays["errors"][scene.patient_class[0]]
    return DelayPredicted(
        p_admit=round(expit(_boosted(arrays, "admit", inputs)[0]), 4),
        wait_days=Percentiles.of(waits.clip(0, deadline if isinstance(deadline, float) else None)),
    )


def _boosted(arrays: Mapping[str, NDArray[Any]], task: str, inputs: Floats) -> Floats:
    trees = {key.removeprefix(f"{task}."): array for key, array in arrays.items()}
    return np.asarray(leaves(trees, inputs).sum(axis=1))


def _model_for(site: Site, current: Model | None, progress: Progress) -> Model:
    ward = waitlist_of(site)
    fits = current and current.about == about(ward, "paper")
    return current if current and fits else train(ward, progress=progress)


POLICY = Policy(predict, _model_for)
