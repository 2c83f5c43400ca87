"""The fitted twin's estimate in the scorecard."""

import wardtwin
from tests.support.hospitals import BEDS, LAST_DAY, invented_stays


def test_the_savings_need_beds_and_are_marked_as_an_estimate(tmp_path):
    hospital = wardtwin.Hospital(tmp_path)
    hospital.load(stays=invented_stays(), as_of=LAST_DAY.date())
    assert not hospital.scorecard("2025-04-28").measure.str.contains("under the plans").any()

    hospital.load(capacity=BEDS.assign(beds=[14, 9]))  # for about 17 and 12 patients
    rows = hospital.scorecard("2025-04-28").set_index("measure")
    cost = rows.filter(like="under the plans: cost", axis=0).iloc[0]
    assert cost.basis == "estimate" and cost.low < cost.number < 0
    assert "The fitted twin" in rows.value["Summary"]
