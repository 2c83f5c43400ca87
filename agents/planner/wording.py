"""A plan in the words of a bed meeting. Every action has its own verb."""

from collections import Counter
from collections.abc import Iterable, Mapping

from bus_schemas.messages.planning import Levers, WardMove
from twin.phrases import listed


def spoken(name: str) -> str:
    return name.replace("_", " ")


def chance(probability: float) -> str:
    """A normal curve is too rough a guide to its tails to promise 0% or 100%."""
    if 0.005 < probability < 0.995:
        return f"{probability:.0%}"
    return "<1%" if probability < 0.5 else ">99%"


def some(count: int, thing: str) -> str:
    return f"{count} {thing}" + "s" * (count != 1)


def actions_in_words(
    levers: Levers, electives: float | None = None, moves: Iterable[WardMove] = ()
) -> dict[str, str]:
    """A phrase for each lever that is used, the mildest first.

    Args:
        levers: Those of one unit, or their sums.
        electives: How many are still to come today, if that is known.
        moves: The unit's moves, to name where they go.
    """
    places: dict[str, Counter[str]] = {"moves_back": Counter(), "moves_out": Counter()}
    for move in moves:
        places[move.lever][spoken(move.to)] += move.patients

    def to(lever: str, otherwise: str) -> str:
        wards = places[lever]
        if len(wards) > 1:
            return (
                f"{otherwise} ({listed([f'{count} to {ward}' for ward, count in wards.items()])})"
            )
        return f"to {next(iter(wards))}" if wards else otherwise

    postponed = some(levers.postponements, "elective")
    if electives is not None and round(electives) > levers.postponements:
        postponed = f"{levers.postponements} of about {electives:.0f} electives"
    phrases = {
        "moves_back": f"move {some(levers.moves_back, 'outlier')} back "
        + to("moves_back", "to their own wards"),
        "moves_out": f"move {some(levers.moves_out, 'patient')} due home tomorrow "
        + to("moves_out", "to other wards"),
        "escalation_beds": f"have {some(levers.escalation_beds, 'escalation bed')} open",
        "early_discharges": f"discharge {some(levers.early_discharges, 'patient')} a day early",
        "postponements": f"postpone {postponed}",
        "transfers": f"transfer {some(levers.transfers, 'patient')} to another hospital",
    }
    return {lever: words for lever, words in phrases.items() if getattr(levers, lever)}


def in_words(actions: Mapping[str, str]) -> str:
    return listed(list(actions.values())) or "nothing to do"


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
