"""The MQTT topics of one site."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    """Topics under `wardtwin/<site>/`. A site's name cannot hold a wildcard or a slash."""

    site: str

    def events(self, event_type: str = "+") -> str:
        """The topic on which the sequencer publishes the log."""
        return f"wardtwin/{self.site}/events/{event_type}"

    @property
    def head(self) -> str:
        """The topic of the sequencer's heartbeat."""
        return f"wardtwin/{self.site}/head"

    def inbox(self, sender: str = "+") -> str:
        """The topic on which an agent or a feed sends."""
        return f"wardtwin/{self.site}/inbox/{sender}"

    def replies(self, sender: str) -> str:
        """The topic of a sender's confirmations, refusals, snapshots and pages of catch-up."""
        return f"wardtwin/{self.site}/replies/{sender}"
