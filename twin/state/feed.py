"""What the state knows about the quality of real data."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class FeedState:
    """The health of a real hospital's feed.

    It is `live` once it has spoken, and `quiet_since` is its last word while it is stale.
    `too_long` lists the open stays that have lasted implausibly long.
    """

    live: bool = False
    quiet_since: int | None = None
    too_long: list[str] = field(default_factory=list)
