"""Which questions wait for an agent."""

from dataclasses import dataclass, field

from bus_schemas.messages.envelope import Message

REMEMBERED_LAPSES = 200


@dataclass(slots=True)
class QuestionsState:
    """Open questions by id in `seq` order, and the ids of the latest to have lapsed.

    `unsettled` is the action whose verdict comes next; `advice` holds, by type, the latest action
    that was applied or shadowed. At event `recast_at` an agent or a challenger last came or went.
    """

    open: dict[str, Message] = field(default_factory=dict)
    lapsed: list[str] = field(default_factory=list)
    unsettled: Message | None = None
    advice: dict[str, Message] = field(default_factory=dict)
    recast_at: int = 0

    def lapse(self, question_id: str) -> None:
        self.open.pop(question_id, None)
        self.lapsed.append(question_id)
        del self.lapsed[:-REMEMBERED_LAPSES]
