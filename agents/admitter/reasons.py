"""A decision's reason, in words for the front desk."""

from bus_schemas.messages.clinic import Alternative, SlotOpened

_SEE = {"booked": "see a booked patient", "walk_in": "see a walk-in", "nobody": "see nobody yet"}


def reason(
    slot: SlotOpened,
    still_booked: int,
    chosen: Alternative,
    other: Alternative | None,
    currency: str | None,
) -> str:
    """Who waits, what is still booked, what to do, and what the other choice would cost."""
    waiting = [
        _counted(count, noun)
        for count, noun in (
            (slot.booked_waiting, "booked patient"),
            (slot.walk_ins_waiting, "walk-in"),
        )
        if count
    ]
    facts = [f"{' and '.join(waiting) or 'nobody'} waiting"]
    if slot.requests:
        facts.append(f"{slot.requests} asking to be let in")
    booked = f"{_counted(still_booked, 'booking') if still_booked else 'no booking'} still to come"
    text = f"With {', '.join(facts)} and {booked}, {_choice(slot, chosen)}"
    if other is None:
        if slot.requests and not slot.may_admit:
            return f"{text}: one more would overrun the session."
        return f"{text}: there is no other choice."
    instead = _SEE[other.serve] if other.admit == chosen.admit else _answer(slot, other)
    cost = _money(chosen.expected_ledger - other.expected_ledger, currency)
    return f"{text}: to {instead} instead would cost about {cost} by the end of the session."


def _choice(slot: SlotOpened, choice: Alternative) -> str:
    if not slot.requests:
        return _SEE[choice.serve]
    if choice.serve == "nobody":
        return _answer(slot, choice)
    return f"{_answer(slot, choice)} and {_SEE[choice.serve]} next"


def _answer(slot: SlotOpened, choice: Alternative) -> str:
    if choice.admit:
        return "let them in" if slot.requests == 1 else "let one in"
    return "turn them away"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _money(amount: float, currency: str | None) -> str:
    """A sign goes before the number, and a code or a word after it."""
    number = f"{amount:,.0f}" if amount >= 9.5 else f"{amount:.2f}"
    if currency is None:
        return f"{number} in the clinic's prices"
    return f"{number} {currency}" if currency[-1].isalpha() else f"{currency}{number}"
