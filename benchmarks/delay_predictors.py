"""Every delay predictor on a separate run of three wards."""

from agents.delay import BASELINES, learned
from agents.delay.paper import policy as paper
from agents.delay.trial import trial
from tests.support.sites import reference

DAYS, EVERY, SEED = 4000, 3, 2020
LIGHT_LOAD = 0.45


def wards():
    classes = reference().waitlist.classes
    yield "the reference ward", {}
    yield (
        f"{LIGHT_LOAD:.0%} of its arrivals",
        {n: {"arrivals_per_day": LIGHT_LOAD * c.arrivals_per_day} for n, c in classes.items()},
    )
    yield (
        "exponential deadlines of the same means",
        {
            name: {"deadline_days": {"shape": "exponential", "mean_days": each.deadline_days}}
            for name, each in classes.items()
        },
    )


def main():
    for title, classes in wards():
        ward = reference(waitlist={"classes": classes}).waitlist
        models = {"rollouts": None, "learned": learned.train(ward), "paper": paper.train(ward)}
        scores = trial(ward, models | dict.fromkeys(BASELINES), SEED, DAYS, EVERY)
        print(f"\n{title}: {scores['rollouts'].patients:,} patients")
        print(f"{'':14}   AUC   Brier  calibration  wait error  80% covers")
        for name, s in scores.items():
            print(
                f"{name:14} {s.auc:.3f}  {s.brier:.4f} {s.calibration_error:12.3f} "
                f"{s.wait_error_days:11.2f} {s.coverage:11.1%}"
            )
        gap = scores["rollouts"].auc - scores["learned"].auc
        worse = max(scores["rollouts"].brier, scores["learned"].brier)
        margin = min(scores[name].brier for name in BASELINES) - worse
        print(f"the learned predictor is {gap:.3f} AUC below the rollouts (target 0.015 or less)")
        print(f"both beat the best baseline's Brier score by {margin:.4f} (target above 0)")


if __name__ == "__main__":
    main()
