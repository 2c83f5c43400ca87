import pytest

from twin.survival import survival


def test_censored_ages_leave_the_risk_set_without_ending():
    curve = survival([1, 2, 2, 3, 4, 5], [True, True, False, False, True, False])
    assert curve.beyond([0, 1, 2, 3, 4, 9]) == pytest.approx([1, 5 / 6, 2 / 3, 2 / 3, 1 / 3, 1 / 3])
    assert (curve.age_by(0.5), curve.age_by(0.9)) == (4, None)


@pytest.mark.parametrize("ages", [[], [3, 4]])
def test_with_no_ending_everything_lasts(ages):
    assert survival(ages, [False] * len(ages)).beyond([9]).tolist() == [1]
