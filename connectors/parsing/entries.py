"""What a reader of any format hands to the parser."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Record = Mapping[Any, Any]


class Unusable(Exception):
    """A record cannot become an article. The message is the reject's reason."""


@dataclass(frozen=True, slots=True)
class Damage:
    """A stretch of input in which no record could be made out."""

    reason: str
    text: str = ""


Entry = tuple[str, Record | Damage]  # a position, and what is there
