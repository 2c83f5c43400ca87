import numpy as np
from sklearn.ensemble import RandomForestClassifier

from agents.trees import flatten, leaves


def test_flattened_trees_give_what_scikit_learn_gives():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(400, 5)).round(1)
    labels = inputs[:, 0] * inputs[:, 3] + rng.normal(size=400) > 0
    forest = RandomForestClassifier(7, min_samples_leaf=3, random_state=0)
    forest.fit(inputs[:200], labels[:200])
    chances = leaves(flatten(forest.estimators_, column=1), inputs).mean(axis=1)
    np.testing.assert_allclose(chances, forest.predict_proba(inputs)[:, 1])
