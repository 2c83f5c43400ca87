"""The page's scoring process. It answers each line that it reads with one line of JSON.

It keeps its scorer, so that each answer after the first reads only the new events. The first
comes without the slow estimate of savings, and says that there is `more`.
"""

import sys
from contextlib import redirect_stdout, suppress

from pydantic_core import to_json

from bus_schemas.errors import WardtwinError
from wardtwin.api.scorecard import HomeScorer
from wardtwin.home import Home


def main(home: Home) -> None:
    scorer, answers = HomeScorer(home), sys.stdout.buffer
    with redirect_stdout(sys.stderr), suppress(BrokenPipeError):  # a plugged-in policy may print
        for asked, _ in enumerate(sys.stdin.buffer):
            answer: dict[str, object]
            try:
                answer = {"card": scorer.card(savings=asked > 0), "more": asked == 0}
            except WardtwinError as error:
                answer = {"problem": str(error)}
            answers.write(to_json(answer, inf_nan_mode="null") + b"\n")
            answers.flush()


if __name__ == "__main__":
    main(Home(sys.argv[1]))
