"""Everything that a boundary decides, in order. It knows no store and no clock."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

from state.records import Event


@dataclass(frozen=True, slots=True)
class Outcome:
    placed: pa.Table  # key, node and is_copy of each arrival
    rows: Mapping[str, pa.Table]  # new rows, by table; "windows" has exactly one
    events: list[Event]
    warm_up_ended: bool  # true at the first boundary that may raise alerts


class Tracker:
    def __init__(self, engine: str, text: str, sensitivity: str, snapshot: Mapping[str, pa.Table]) -> None: ...

    def advance(self, arrivals: pa.Table, window_start: datetime, boundary: datetime) -> Outcome:
        raise NotImplementedError
