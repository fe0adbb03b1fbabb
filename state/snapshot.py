"""What is read back from a store to go on clustering."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The oldest `retired` nodes are left out, and the rest are numbered from 0."""

    retired: int
    tables: Mapping[str, pa.Table]
    # Each node's article, vector, terms and neighbours, in order. They come in parts, each read when it is asked for.
    nodes: Iterable[pa.Table]
