"""The seam between the daemon and whatever brings it articles."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from state.records import Batch


@dataclass(frozen=True, slots=True)
class Lane:
    """One input that advances on its own: a Kafka partition, a feed."""

    # True only if the input is known to hold nothing more just now.
    caught_up: bool
    # Whether the lane is roughly in order of time, so that its latest date says how far it has come.
    ordered: bool = False


@dataclass(frozen=True, slots=True)
class Poll:
    batches: Mapping[str, Batch] = field(default_factory=dict)  # by lane name
    # Every lane of the source, by a name that is safe to log, as it stands after these batches.
    lanes: Mapping[str, Lane] = field(default_factory=dict)


class Source(Protocol):
    """A live input. It is built with the store's cursors, and resumes from those that it wrote."""

    def poll(self, timeout_s: float) -> Poll:
        """Return what has arrived, waiting `timeout_s` at most."""

    def acknowledge(self, poll: Poll) -> None:
        """Learn that everything in `poll` is now stored."""

    def close(self) -> None: ...
