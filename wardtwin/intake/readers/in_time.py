"""The clock's rule for files of HL7 and FHIR, in which one bad date refuses nothing else."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from bus_schemas.messages.facts import Movement
from wardtwin.intake.clock import (
    DRIFT,
    PLACEHOLDER_BEFORE,
    ClockRule,
    as_far_as_known,
    is_ahead_of_itself,
    with_likely_times,
)
from wardtwin.intake.readers.batch import Batch


def keep_in_time(batch: Batch[Any], clock: ClockRule) -> None:
    """Leave out what messages or resources date in the future, or absurdly long ago."""
    messages = [each for each in batch.facts if type(each) is Movement]
    moves = [each.at for each in messages]
    if clock.shifted is None and moves:
        clock.shifted = min(moves) > clock.now + DRIFT
    now = max(moves, default=0) if clock.shifted else clock.now
    is_history = sum(at < clock.earliest for at in moves) > max(1, len(moves) // 100)
    earliest = PLACEHOLDER_BEFORE if is_history else clock.earliest
    trusted = _has_true_recordings(messages, clock)
    facts = [
        with_likely_times(each, now, earliest, trust_recording=trusted)
        if type(each) is Movement
        else each
        for each in batch.facts
    ]
    batch.left_out += Counter({"dated long before all other data": facts.count(None)})
    facts = [each for each in facts if each is not None]
    ahead = clock.ahead(facts)
    for position in ahead:
        facts[position] = as_far_as_known(facts[position], clock.now + DRIFT)
    cause = f"dated in the future, in the zone {clock.zone.key}"
    batch.left_out += Counter({cause: facts.count(None)})
    batch.facts = [each for each in facts if each is not None]
    if open_stays := len(ahead) - facts.count(None):
        batch.notes.append(f"{open_stays:,} of the stays end in the future, and are taken as open.")


def _has_true_recordings(messages: Sequence[Movement], clock: ClockRule) -> bool:
    """They are made up if most events come after them, or were not shifted with the events."""
    if clock.shifted and any(each.recorded <= clock.now for each in messages):
        return False
    return 2 * sum(map(is_ahead_of_itself, messages)) <= max(2, len(messages))
