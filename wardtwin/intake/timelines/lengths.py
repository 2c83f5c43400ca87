"""What the lengths of a hospital's past stays say about one that is still open."""

from bisect import bisect_left
from itertools import accumulate

from replay.log.database import Database

ENOUGH_STAYS = 100
LONGEST_DAYS_UNKNOWN = 180
LONGEST_DAYS_AT_LEAST = 30


class PastStays:
    """The lengths of the stays that have ended, in nights."""

    def __init__(self, db: Database) -> None:
        rows = list(
            db.rows(
                "SELECT nights, sum(stays) FROM intake_cohorts WHERE nights >= 0 AND stays > 0 "
                "GROUP BY nights ORDER BY nights"
            )
        )
        self.lengths: dict[int, int] = dict(rows)
        self._nights: list[int] = [nights for nights, _ in rows]
        self._shorter = [0, *accumulate(stays for _, stays in rows)]
        self.mean_nights: float = sum(n * stays for n, stays in rows) / max(1, self._shorter[-1])

    @property
    def longest_days(self) -> int:
        """Three times the 99th percentile: an open stay beyond it is implausible."""
        if self._shorter[-1] < ENOUGH_STAYS:
            return LONGEST_DAYS_UNKNOWN
        return max(LONGEST_DAYS_AT_LEAST, 3 * self._at_rank(0.99 * self._shorter[-1]))

    def median_between(self, least: int, most: int) -> int:
        """The median nights of the stays in that range, or its middle if there are none."""
        below, within = (self._shorter[bisect_left(self._nights, n)] for n in (least, most + 1))
        return self._at_rank((below + within) / 2) if within > below else (least + most) // 2

    def _at_rank(self, rank: float) -> int:
        return self._nights[bisect_left(self._shorter, rank) - 1]
