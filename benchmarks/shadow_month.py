"""A simulated month of the reference hospital, sent as HL7 to a shadow twin."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from bus_schemas.site.file import reference_site
from tests.support.logs import events
from tests.support.shadowing import Shadowing


def main() -> None:
    with TemporaryDirectory() as folder:
        story = Shadowing(Path(folder), reference_site(), days=31)
        answers, _ = story.run()
        print(
            f"acknowledgements: {dict(Counter(answer[0] for answer in answers))} (target: all AA)"
        )
        true, seen = story.census(story.simulated), story.census(story.shadow)
        same = sum(seen.get(day) == units for day, units in true.items())
        print(f"census: equal in every unit on {same} of {len(true)} days (target: all)")
        held, followed = story.visits(story.simulated), story.visits(story.shadow)
        print(
            f"visits: {(held & followed).total():,} of {held.total():,} equal in time, provider, "
            f"slot and kind, and {(followed - held).total()} others (target: all, and none)"
        )
        for kind, count in Counter(event.type for event in events(story.shadow)).items():
            if kind.startswith(("action.", "question.")):
                print(f"{kind}: {count:,}")


if __name__ == "__main__":
    main()
