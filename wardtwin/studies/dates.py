"""The days that a study is asked to cover."""

from datetime import date

from bus_schemas.errors import BadInput

EARLIEST, LATEST, MOST_DAYS = date(1971, 1, 1), date(2200, 1, 1), 36_500


def named_days(
    since: date | str | None, through: date | str | None, days: int | None, from_now: bool
) -> tuple[date | None, date | None]:
    """The first and the last day, where they are named and do not clash with other options."""
    first, last = _day(since, "--from"), _day(through, "--through")
    if last and days:
        raise BadInput("give --through or --days, not both")
    if first and from_now:
        raise BadInput(
            "--from-now starts today: leave out --from, or date the change by change.from"
        )
    if first and last:
        days_between(first, last)
    return first, last


def days_between(first: date, last: date) -> int:
    """How many days there are from one through the other."""
    days = (last - first).days + 1
    if not 1 <= days <= MOST_DAYS:
        raise BadInput(
            f"--through {last} must be within {MOST_DAYS:,} days after the start, {first}"
        )
    return days


def _day(given: date | str | None, option: str) -> date | None:
    try:
        day = None if given is None else date.fromisoformat(str(given).strip()[:10])
    except ValueError:
        raise BadInput(f"{option} takes a date like 2027-01-31, not '{given}'") from None
    if day and not EARLIEST <= day <= LATEST:
        raise BadInput(f"{option} must be between {EARLIEST} and {LATEST}")
    return day
