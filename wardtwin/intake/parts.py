"""The parts of an import, in a form that can be handed to a running twin."""

from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer, PlainValidator, TypeAdapter

from bus_schemas.messages.facts import Fact
from bus_schemas.messages.intake import ImportKind
from bus_schemas.stored_facts import KINDS, stored_name
from wardtwin.intake.extent import Extent


def _by_kind(facts: list[Fact]) -> dict[str, Any]:
    """Facts as JSON: for each kind, its fields and a row of values for each fact."""
    rows: dict[type[Fact], list[Fact]] = {}
    for fact in facts:
        rows.setdefault(type(fact), []).append(fact)
    return {stored_name(kind): (kind._fields, rows[kind]) for kind in rows}


def _as_facts(facts: Any) -> Any:
    if not isinstance(facts, dict):
        return facts
    found = []
    for name, (fields, rows) in facts.items():
        if name not in KINDS or tuple(fields) != KINDS[name]._fields:
            raise ValueError("another release of wardtwin wrote these facts")
        found += TypeAdapter(list[KINDS[name]]).validate_python(rows)  # type: ignore[valid-type]
    return found


Facts = Annotated[list[Any], PlainValidator(_as_facts), PlainSerializer(_by_kind)]


class ImportPart(BaseModel):
    """The facts of one kind in an import, and what they cover.

    `where` picked the rows, and `passed_over` has the visits of those that were bad or not picked.
    `present` has those on a bed list, whose facts are only its differences.
    """

    kind: ImportKind
    facts: Facts
    extent: Extent
    where: dict[str, list[str]] = {}
    passed_over: list[str] = []
    present: list[str] = []
