"""Articles out of files, folders and standard input."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from connectors.files.formats import file_entries
from connectors.parsing import Parser
from state.records import Article, ForeshockError, Reject

_log = logging.getLogger(__name__)

_STANDARD_INPUT = Path("-")
_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".xml", ".rss", ".atom", ".rdf"}
_COMPRESSED = {".gz", ".bz2", ".xz"}
# Hidden files, Office's lock files, and what macOS adds to an archive.
_NOT_THE_USERS = (".", "~$", "__MACOSX")


def read_files(paths: Sequence[Path], parser: Parser) -> Iterator[Article | Reject]:
    """Every path is checked before the first record is read."""
    try:
        files = [file for path in paths for file in _files_at(path)]
    except OSError as error:
        raise ForeshockError(f"{error.filename} cannot be read: {error.strerror}.") from None
    return (item for file in files for item in _read(file, parser))


def _files_at(path: Path) -> list[Path]:
    if path == _STANDARD_INPUT:
        return [path]
    if not path.exists():
        raise ForeshockError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part.startswith(_NOT_THE_USERS) for part in file.relative_to(path).parts)
    ]
    files = list(filter(_has_known_suffix, found))
    if not files:
        raise ForeshockError(f"The folder {path} holds no file that ends in {', '.join(sorted(_SUFFIXES))}.")
    if others := sorted(set(found) - set(files)):
        _log.warning("Passing over %d file(s) of other kinds in %s, such as %r.", len(others), path, others[0].name)
    return files


def _has_known_suffix(file: Path) -> bool:
    name = Path(file.name.lower())
    return (Path(name.stem) if name.suffix in _COMPRESSED else name).suffix in _SUFFIXES


def _read(path: Path, parser: Parser) -> Iterator[Article | Reject]:
    origin = "standard input" if path == _STANDARD_INPUT else str(path)
    try:
        with ExitStack() as stack:
            if path == _STANDARD_INPUT or not path.is_file():
                # A pipe can be read once, but the order of day and month takes two passes, and Parquet seeks.
                pipe = sys.stdin.buffer if path == _STANDARD_INPUT else stack.enter_context(path.open("rb"))
                copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="foreshock-"))
                shutil.copyfileobj(pipe, copy)
                copy.flush()
                path = Path(copy.name)
            yield from parser.parse_entries(lambda: file_entries(path, origin, parser), origin, refuse_ambiguity=True)
    except OSError as error:
        raise ForeshockError(f"{origin} cannot be read: {error.strerror or error}.") from None
