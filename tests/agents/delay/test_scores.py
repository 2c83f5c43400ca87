import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from agents.delay.scores import DelayMeasures, auc, score


def test_auc_is_scikit_learns_even_with_ties():
    rng = np.random.default_rng(0)
    chances = rng.random(500).round(1)
    admitted = rng.random(500) < chances
    assert auc(chances, admitted) == pytest.approx(roc_auc_score(admitted, chances))


def test_scores_worked_by_hand():
    scores = score([0.25, 0.25, 1, 1], [[1, 2, 3]] * 4, [False, True, True, True], [9, 2.5, 6, 0])
    assert scores == DelayMeasures(
        4, pytest.approx(5 / 6), 0.15625, 0.125, pytest.approx(6.5 / 3), 0.5
    )


def test_no_patients_give_no_figures():
    assert score([], [], [], []) == DelayMeasures(0, None, None, None, None, None)
