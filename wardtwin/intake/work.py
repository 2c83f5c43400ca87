"""The kinds of work that a command can ask of the log's one writer."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from agents.models import ModelStore
from agents.policy import Progress
from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Fact, Sighting
from bus_schemas.messages.responses import Responded
from bus_schemas.messages.wards import CapacityChanged
from bus_schemas.site import Site
from replay.sequencer import Sequencer
from twin.calendar import local_time
from twin.state import Draft
from wardtwin.intake.loading import Loading
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.readers.batch import uncollected
from wardtwin.intake.reconciling import Reconciliation
from wardtwin.intake.result import ImportResult


class Load(BaseModel):
    """Import facts of one kind or of several."""

    work: Literal["load"] = "load"
    parts: list[ImportPart]
    ask_once: bool = False
    key_id: str
    site: Site | None = None

    @property
    def facts(self) -> list[Fact]:
        return [fact for part in self.parts for fact in part.facts]

    @uncollected()
    def run(self, sequencer: Sequencer, models: ModelStore, bar: Progress) -> ImportResult:
        loading = Loading(sequencer, models, self.site, self.key_id, bar)
        return loading.play(loading.learn(self.parts, ask_once=self.ask_once))


class Reconcile(BaseModel):
    """Correct the twin from a bed list."""

    work: Literal["reconcile"] = "reconcile"
    listed: list[Sighting]
    as_of: int | None
    is_whole: bool = False
    key_id: str
    site: Site | None = None

    def run(self, sequencer: Sequencer, models: ModelStore, bar: Progress) -> ImportResult:
        _require_history(sequencer)
        loading = Loading(sequencer, models, self.site, self.key_id, bar)
        check = Reconciliation(loading.transaction, self.listed, self.as_of, is_whole=self.is_whole)
        present = [each.visit for each in self.listed]
        part = ImportPart(kind="bed list", facts=check.facts, extent=check.extent, present=present)
        outcome = loading.play(loading.learn([part]))
        outcome.found, outcome.as_of = (
            check.found,
            local_time(check.at, loading.transaction.site.zone),
        )
        if check.units_left:
            left = ", ".join(check.units_left)
            outcome.remarks.append(f"The list has nobody in {left}, so these were left alone.")
        return outcome


class Undo(BaseModel):
    """Take out the last import."""

    work: Literal["undo"] = "undo"

    def run(self, sequencer: Sequencer, models: ModelStore, bar: Progress) -> ImportResult:
        return Loading(sequencer, models, None, bar=bar, mend=False).undo()


class Remap(BaseModel):
    """Take up another site file, and work out again whatever it changes."""

    work: Literal["remap"] = "remap"
    site: Site

    def run(self, sequencer: Sequencer, models: ModelStore, bar: Progress) -> ImportResult:
        _require_history(sequencer)
        loading = Loading(sequencer, models, self.site, bar=bar)
        loading.announce()
        loading.ask_again()
        return loading.outcome


class Announce(BaseModel):
    """Log changes of capacity or responses to advice, in a real hospital or a simulated one."""

    work: Literal["announce"] = "announce"
    news: tuple[CapacityChanged | Responded, ...]

    def run(self, sequencer: Sequencer, models: ModelStore, bar: Progress) -> ImportResult:
        _require_history(sequencer)
        for each in self.news:
            sequencer.record(Draft(each, sequencer.state.clock))
        return ImportResult(new=len(self.news))


def _require_history(sequencer: Sequencer) -> None:
    if sequencer.state.seq == 0:
        raise BadInput(
            "this data directory has no hospital yet: import one, or name another --data"
        )


Work = Load | Reconcile | Undo | Remap | Announce
WORK: TypeAdapter[Work] = TypeAdapter(Annotated[Work, Field(discriminator="work")])
