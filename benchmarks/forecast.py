"""The forecast's backtests on real hospitals, each beside its baseline. About three minutes."""

import argparse
from datetime import date, time, timedelta
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

import wardtwin
from replay.log.history import history_of
from tests.support.rig import SHARED
from twin.calendar import instant
from twin.forecast.backtest import backtest
from twin.forecast.days import PAST_DAYS, ForecastClock, like_days
from twin.forecast.levels import Levels
from twin.forecast.occupants import GONE, NumberedSpells, UntilMidnight, age_of
from twin.model.holidays import country_of, public_holidays

DATA = SHARED / "data"
FILES = {
    "rambam": (
        "Asia/Jerusalem",
        {"stays": "stays/rambam-stays.csv.gz", "emergency": "emergency/rambam-emergency.csv.gz"},
    ),
    "hdhi": ("Asia/Kolkata", {"stays": "stays/hdhi-stays.csv"}),
    "singapore": ("Asia/Singapore", {"census": "census/singapore-occupancy.csv"}),
}
APRIL, END_OF_MAY = date(2005, 4, 1), date(2005, 5, 30)
LARGE_WARD = 10  # patients, on average


def loaded(name):
    zone, files = FILES[name]
    with TemporaryDirectory() as folder:
        hospital = wardtwin.Hospital(Path(folder), timezone=zone)
        hospital.load(**{kind: DATA / file for kind, file in files.items()})
        with hospital.log as log:
            return log.state(), history_of(log)


def week(name, score):
    errors = ", ".join(f"{rule} {error:.2f}" for rule, error in score.baselines.items())
    print(f"{name}, days 1 to 7: {score.mae:.2f} ({errors}); coverage {score.coverage_80:.3f}")


def by_hour(state, history, since=APRIL, through=END_OF_MAY):
    levels = Levels.of(state, history.censuses)
    large = np.array(levels.units)[np.nanmean(levels.census, 0) >= LARGE_WARD]
    found = backtest(state, history, [time(hour) for hour in (8, 12, 16, 20)], since, through).hours
    for hour, score in found.items():
        total, wards = score.total, [score.units[unit] for unit in large]
        ours, simple = mean(w.mae for w in wards), mean(w.usual_change for w in wards)
        print(
            f"tonight from {hour}: {total.mae:.2f} / {total.usual_change:.2f} = "
            f"{total.mae / total.usual_change:.3f}, coverage {total.coverage_80:.3f}; "
            f"{len(wards)} wards {ours:.2f} / {simple:.2f} = {ours / simple:.3f}, "
            f"coverage {mean(w.coverage_80 for w in wards):.3f}"
        )
    ours = mean(score.admissions_mae for score in found.values())
    simple = mean(score.admissions_six_week_mean for score in found.values())
    print(f"admissions in the next 8 hours: {ours:.2f} / {simple:.2f} = {ours / simple:.3f}")


def who_leaves(state, history, since=APRIL, through=END_OF_MAY):
    """The chances that the forecast adds up at 08:00, which it never shows one by one."""
    zone, units = state.site.zone, sorted(set(history.spells.unit))
    holidays = public_holidays(country_of(state.site), since.year)
    whole = NumberedSpells.of(history.spells, units, state.clock)
    chances, stayed_hours, left = [], [], []
    for day in (since + timedelta(n) for n in range((through - since).days + 1)):
        at = instant(day, zone, time(8))
        past = history.at(at, zone)
        census = Levels.of(state, past.censuses).with_units(units).census[-PAST_DAYS:]
        clock, spells = (
            ForecastClock.ending(at, zone, len(census)),
            NumberedSpells.of(past.spells, units, at),
        )
        came = np.histogram(
            past.spells.began[past.spells.first], clock.midnights[: clock.today + 1]
        )
        went = np.histogram(past.spells.ended[~past.spells.moved], came[1])
        flows = 1.0 * np.array([came[0], came[0], went[0]])  # Rambam's are all unplanned
        days = like_days(clock.first, *flows, ~np.isnan(census), holidays)
        step = UntilMidnight.fit(spells, clock.origins, clock, days)

        (rows,) = np.nonzero((history.spells.began < at) & (history.spells.ended >= at))
        admitted, ends = (
            history.spells.admitted[rows],
            clock.midnights[[clock.today + 1] * len(rows)],
        )
        leaving = 1 - (step.stays + step.moves)[days.kinds[clock.today]]
        chances += list(leaving[whole.unit[rows], age_of(admitted, ends)])
        left += list(whole.unit_at(rows, ends) == GONE)
        stayed_hours.extend(
            (day.weekday(), hours) for hours in np.minimum((at - admitted) // 43200, 28)
        )
    _, kind = np.unique(stayed_hours, axis=0, return_inverse=True)
    simple = (np.bincount(kind, left) / np.bincount(kind))[kind]
    print(
        f"who leaves by midnight, at 08:00: AUC {roc_auc_score(left, chances):.3f} "
        f"({roc_auc_score(left, simple):.3f} from half days spent and weekday, with hindsight)"
    )


def rambam(state, history):
    week("Rambam", backtest(state, history, since=APRIL, through=END_OF_MAY).overall)
    week("Rambam's last third", backtest(state, history).overall)
    by_hour(state, history)
    who_leaves(state, history)


def hdhi(state, history):
    week("HDHI", backtest(state, history).overall)


def singapore(state, history):
    scores = backtest(state, history).units
    for name, score in scores.items():
        week(name, score)
    share = mean(each.mae / each.baselines["six_week_mean"] for each in scores.values())
    print(f"Singapore: {share:.3f} of the six-week mean's error")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hospitals", nargs="*", help=f"of {', '.join(FILES)}; by default all")
    for name in parser.parse_args().hospitals or FILES:
        {"rambam": rambam, "hdhi": hdhi, "singapore": singapore}[name](*loaded(name))


if __name__ == "__main__":
    main()
