"""The page's scoring process. It answers each line that it reads with one line of JSON.

It keeps its `LogScorer`, so that each answer after the first reads only the new events.
"""

import sys
from contextlib import redirect_stdout, suppress

from pydantic_core import to_json

from bus_schemas.errors import WardtwinError
from replay.scorecard.log_scorer import LogScorer
from wardtwin.home import Home


def main(home: Home) -> None:
    scorer, answers = LogScorer(home.models), sys.stdout.buffer
    with redirect_stdout(sys.stderr), suppress(BrokenPipeError):  # a plugged-in policy may print
        for _ in sys.stdin.buffer:
            answer: dict[str, object]
            try:
                with home.log() as log:
                    answer = {"card": scorer.card(log)}
            except WardtwinError as error:
                answer = {"problem": str(error)}
            answers.write(to_json(answer, inf_nan_mode="null") + b"\n")
            answers.flush()


if __name__ == "__main__":
    main(Home(sys.argv[1]))
