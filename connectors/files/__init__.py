"""Articles out of files, folders and standard input."""

import gzip
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from connectors.parsing import Parser
from connectors.parsing.json_records import json_entries
from state.records import Article, ForeshockError, Reject


def read_files(paths: Sequence[Path], parser: Parser) -> Iterator[Article | Reject]:
    for path in paths:
        if str(path) != "-" and not path.is_file():
            raise ForeshockError(f"There is no file {path}.")
        opener = gzip.open if path.suffix == ".gz" else open
        with sys.stdin if str(path) == "-" else opener(path, "rt", encoding="utf-8") as stream:
            yield from parser.parse_entries(lambda: json_entries(stream, parser.fields), str(path))
