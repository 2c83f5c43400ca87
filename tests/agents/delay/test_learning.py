"""The learned predictors, on wards small enough to train on in seconds."""

import numpy as np
import pytest

from agents.delay import learned
from agents.delay.examples import empty_ward, examples, paper_examples
from agents.delay.features import improved_features, paper_feature_kinds, paper_features, scene_of
from agents.delay.paper import policy as paper
from agents.delay.trial import observe, trial
from agents.models import Model
from agents.policy import quietly
from bus_schemas.errors import BadInput
from bus_schemas.site.file import changed
from tests.support.sites import queue, reference

SITE = queue(beds=3, arrivals_per_day=1, mean_days=4, deadline_days=6)


def test_the_papers_training_set_has_its_52_features():
    ward = reference().waitlist
    found = paper_examples(ward, seed=1, days=500)
    assert found.inputs.shape[1] == len(paper_feature_kinds(ward)) == 52
    assert len(found.inputs) == pytest.approx(400 * 5.3, rel=0.06)
    balanced = paper.undersampled(found, np.random.default_rng(0))
    assert balanced.admitted.sum() == (~balanced.admitted).sum() == (~found.admitted).sum()


@pytest.mark.parametrize(("features", "hold"), [(paper_features, False), (improved_features, True)])
def test_training_sees_just_what_the_agent_sees(features, hold):
    """So nothing of a patient's future can leak into the training set."""
    deadlines = {name: {"deadline_days": 10} for name in reference().waitlist.classes}
    deadlines["cranial"] = {"deadline_days": {"shape": "exponential", "mean_days": 10}}
    ward = reference(waitlist={"pools": {"shared": {"hold": hold}}, "classes": deadlines}).waitlist

    def ask(state, event):
        return features(ward, scene_of(state, ward, event.data.patient_class, event.subject))

    seen, fates = observe(ward, 5, 60, ask)
    taught = examples(empty_ward(ward), 5, (40, 100), features, at_most=1000)
    np.testing.assert_allclose(taught.inputs, np.vstack(seen), atol=1e-9)
    np.testing.assert_array_equal(taught.admitted, fates.admitted)


@pytest.fixture(scope="module")
def model():
    return Model.from_bytes(learned.train(SITE.waitlist, patients=20_000).to_bytes(), "the test")


def test_the_learned_predictors_near_the_rollouts_and_pass_the_baselines(model):
    models = {"learned": model, "paper": paper.train(SITE.waitlist)}
    models |= dict.fromkeys(("rollouts", "class_average", "head_of_line"))
    scores = trial(SITE.waitlist, models, seed=99, days=1500)
    for name in ("learned", "rollouts"):
        assert scores[name].brier < min(scores["class_average"].brier, scores["head_of_line"].brier)
        assert scores[name].calibration_error < 0.05
        assert 0.72 < scores[name].coverage < 0.86
    assert abs(scores["learned"].auc - scores["rollouts"].auc) < 0.015
    assert scores["class_average"].auc + 0.1 < scores["paper"].auc < scores["rollouts"].auc
    assert scores["paper"].wait_error_days < scores["class_average"].wait_error_days


def test_one_seed_gives_one_model():
    first, second = (learned.train(SITE.waitlist, 3, patients=1000).to_bytes() for _ in range(2))
    assert first == second


def test_a_model_is_kept_for_nearby_rates_and_for_nothing_else(model, monkeypatch):
    monkeypatch.setattr(learned, "train", lambda *_, **__: None)

    def is_kept(**ward):
        return learned.POLICY.model_for(changed(SITE, {"waitlist": ward}), model, quietly) is model

    assert is_kept() and is_kept(classes={"all": {"arrivals_per_day": 1.1}})
    assert not is_kept(classes={"all": {"arrivals_per_day": 1.5}})
    assert not is_kept(classes={"all": {"deadline_days": 7}})
    assert not is_kept(pools={"beds": {"beds": 4}})


def test_a_ward_with_nothing_to_learn_from_says_so():
    with pytest.raises(BadInput, match="same outcome"):
        paper.train(queue(3, 0.2, 4).waitlist)
    with pytest.raises(BadInput, match="0 patients join a day"):
        learned.train(queue(3, 0, 4).waitlist)


@pytest.mark.parametrize("beds", [0, 40])
def test_the_network_copes_with_a_ward_where_all_fare_alike(beds):
    ward = queue(beds, 1, 4, deadline_days=6).waitlist
    scores = trial(ward, {"learned": learned.train(ward, patients=1000)}, seed=1, days=50)
    assert scores["learned"].auc is None and scores["learned"].brier < 0.001
