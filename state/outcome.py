"""What one boundary has decided."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa

from state.records import Event


@dataclass(frozen=True, slots=True)
class Outcome:
    boundary: datetime
    placed: pa.Table  # key, window_end, node and is_copy of each arrival
    rows: Mapping[str, pa.Table]  # new rows, by table; "windows" has exactly one
    events: list[Event]
    warm_up_ended: bool  # true at the first boundary that may raise alerts
