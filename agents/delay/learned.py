"""The improved learned predictor: one small network for the chance and the three percentiles.

A wait is learnt as its rank among its class's waits, so that hours matter where every wait is
close to 90 days, as they do where most are zero.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.delay.features import Floats, improved_features, scene_of
from agents.delay.obstacles import declining, require_beds_alone, waitlist_of
from agents.models import Model
from agents.network import forward
from agents.policy import Policy, Progress, quietly
from bus_schemas.messages.actions import Action
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.waitlist import LEVELS, DelayPredicted, Percentiles
from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.state import State

PATIENTS = 150_000
RATES_COVERED = 1.2  # a model still fits when no class's rate has moved by more than this factor
_PER_RUN, _BATCH, _EPOCHS, _HIDDEN = 1000, 512, 8, 96
_RANKS = np.linspace(0, 1, 501)


@declining
def predict(state: State, event: Message, name: str, model: Model | None) -> Action:
    assert model
    ward, arrays = waitlist_of(state.site), model.arrays
    scene = scene_of(state, ward, name, subject_of(event))
    logit, *ranks = _outputs(arrays, improved_features(ward, scene))[0]
    waits = np.interp(sorted(ranks), _RANKS, arrays["waits"][scene.patient_class[0]])
    p_admit = np.interp(logit, arrays["logits"], arrays["chances"])
    return DelayPredicted(p_admit=round(p_admit, 4), wait_days=Percentiles.of(waits))


def train(
    ward: Waitlist, seed: int = 0, patients: int = PATIENTS, progress: Progress = quietly
) -> Model:
    """Learn from runs at varied loads and from varied states, then calibrate on further runs."""
    from sklearn.isotonic import IsotonicRegression

    from agents.delay.examples import varied_examples

    rng = np.random.default_rng(seed)
    runs = max(1, patients // _PER_RUN)
    taught, held = (
        varied_examples(ward, improved_features, count, _PER_RUN, rng, progress)
        for count in (runs, runs // 6 + 1)
    )
    waits, ranks = np.zeros((len(ward.classes), len(_RANKS))), np.zeros(len(taught.inputs))
    for index in np.unique(taught.patient_class[taught.admitted]):
        ours = np.flatnonzero(taught.admitted & (taught.patient_class == index))
        waits[index] = np.quantile(taught.wait_days[ours], _RANKS)
        ties_broken = np.lexsort((rng.random(len(ours)), taught.wait_days[ours]))
        ranks[ours[ties_broken]] = np.linspace(0, 1, len(ours))

    spread = taught.inputs.std(axis=0)
    arrays = {"centre": taught.inputs.mean(axis=0), "scale": np.where(spread > 1e-9, spread, 1)}
    inputs = ((taught.inputs - arrays["centre"]) / arrays["scale"]).astype(np.float32)
    network = _fit(inputs, taught.admitted, ranks, rng, progress)
    arrays |= {f"layer{index}": array for index, array in enumerate(network)}

    calibration = IsotonicRegression().fit(_outputs(arrays, held.inputs)[:, 0], held.admitted)
    arrays |= {"logits": calibration.X_thresholds_, "chances": calibration.y_thresholds_}
    return Model({**arrays, "waits": waits}, about(ward, "learned"))


def _fit(
    inputs: NDArray[Any],
    admitted: NDArray[np.bool_],
    ranks: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[NDArray[np.float32], ...]:
    """Cross-entropy for the chance, and over the admitted the pinball loss for the percentiles."""
    import torch

    from agents.descent import Descent
    from agents.network import fresh

    network = Descent(fresh((inputs.shape[1], _HIDDEN, _HIDDEN, 1 + len(LEVELS)), rng))
    labels, targets = torch.tensor(admitted).float(), torch.tensor(ranks).float()
    levels, steps = torch.tensor(LEVELS), max(300, _EPOCHS * len(inputs) // _BATCH)
    for step in progress(range(steps), "Training the delay predictor"):
        batch = rng.integers(len(inputs), size=_BATCH)
        outputs, got = network(inputs[batch]), labels[batch]
        miss = targets[batch, None] - outputs[:, 1:]
        pinball = (torch.maximum(levels * miss, (levels - 1) * miss).sum(dim=1) * got).mean()
        entropy = torch.nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], got)
        network.step(entropy + 3 * pinball, rate=5e-3 * (1 - step / steps))
    return network.frozen()


def _outputs(arrays: Mapping[str, NDArray[Any]], inputs: Floats) -> Floats:
    network = tuple(arrays[f"layer{index}"] for index in range(6))
    return np.asarray(forward(network, (inputs - arrays["centre"]) / arrays["scale"]), np.float64)


def about(ward: Waitlist, policy: str) -> dict[str, Any]:
    """What a model was trained for. Lists keep the order of the classes, which matters."""
    require_beds_alone(ward)
    rest = {"pool", "stay", "deadline_days"}
    of_beds = {"beds", "rule", "hold", "first_come_above_empty"}
    return {
        "policy": policy,
        "pools": [
            [name, pool.model_dump(mode="json", include=of_beds)]
            for name, pool in ward.pools.items()
        ],
        "classes": [[n, c.model_dump(mode="json", include=rest)] for n, c in ward.classes.items()],
        "rates": [each.arrivals_per_day for each in ward.classes.values()],
    }


def _model_for(site: Site, current: Model | None, progress: Progress) -> Model:
    ward = waitlist_of(site)
    wanted = about(ward, "learned")
    if current and {**current.about, "rates": wanted["rates"]} == wanted:
        rates = zip(current.about["rates"], wanted["rates"], strict=True)
        if all(max(pair) <= RATES_COVERED * min(pair) for pair in rates):
            return current
    return train(ward, progress=progress)


POLICY = Policy(predict, _model_for)
