"""Errors whose text is written for the user."""


class WardtwinError(Exception):
    """Work that could not be finished, or a check that failed."""

    exit_status = 1


class BadInput(WardtwinError):
    """A file, option or setting that cannot be used. The text names the cause."""

    exit_status = 2


class Refusal(WardtwinError):
    """A message that the twin does not accept.

    `code` comes from a short fixed list, so it can label a metric; the text gives the detail.
    """

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Impossible(Refusal):
    """A well-formed message that contradicts the state of the hospital."""

    def __init__(self, reason: str) -> None:
        super().__init__("impossible", reason)
