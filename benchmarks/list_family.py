"""The kinds of invented theatre list on which the delay predictor is measured."""

from tests.support.lists import InventedList

MIDWAY = 547
ONE_CLASS = {"rates": {"all": 3.1}, "targets": {"all": 0}}
FIVE_CLASSES = {
    "rates": {"a": 1, "b": 2, "c": 3, "d": 3, "e": 4},
    "targets": {"a": 14, "b": 30, "c": 90, "d": 180, "e": 270},
}
FAMILY = {
    "steady": InventedList(),
    "small": InventedList(
        {"soon": 0.2, "routine": 0.62}, (0, 3, 0, 3, 0, 0, 0), backlog=50, cancelled=0.1, notice=7
    ),
    "large": InventedList(
        **FIVE_CLASSES,
        operations=(19, 19, 19, 19, 14, 0, 0),
        order="targets",
        backlog=1200,
        cancelled=0.08,
        shuffled=0.1,
    ),
    "growing": InventedList(growth=0.06, season=0.15, cancelled=0.03),
    "shrinking": InventedList(order="first_come", backlog=700, operations=(5, 4, 5, 4, 4, 0, 0)),
    "theatre_falls": InventedList(pace_from=(MIDWAY, 0.8)),
    "falls_one_class": InventedList(
        **ONE_CLASS, backlog=250, pace_from=(MIDWAY, 0.8), lost_days=0.03, cancelled=0.05
    ),
    "theatre_rises": InventedList(backlog=350, pace_from=(MIDWAY, 1.2), cancelled=0.08),
    "theatre_drifts": InventedList(order="targets", backlog=300, drift=0.1, cancelled=0.05),
    "out_of_turn": InventedList(out_of_turn=0.2),
    "shuffled": InventedList(shuffled=0.2, backlog=200),
    "queue_jumpers": InventedList(expedited=0.1, suspended=0.03, lost_days=0.05, notice=5),
    "random_order": InventedList(**ONE_CLASS, shuffled=1, backlog=200),
    "no_order": InventedList(order="none", backlog=0),
    "removals": InventedList(
        order="shares", removals_a_day=0.003, operations=(8, 0, 0, 8, 0, 0, 0)
    ),
    "closures": InventedList(operations=(5, 4, 5, 4, 4, 0, 0), closed=(1, 31, 32, 52), backlog=200),
}
