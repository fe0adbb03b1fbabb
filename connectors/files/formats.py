"""Telling a file's format from its content, and reading its records."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import BinaryIO

import chardet

from connectors.files.delimited import commonest_delimiter, delimited_rows, header_delimiter
from connectors.files.streams import Unpacked
from connectors.files.tables import table_entries
from connectors.parsing import Parser
from connectors.parsing.entries import Damage, Entry, Unusable
from connectors.parsing.fields import Fields
from connectors.parsing.json_records import json_entries
from connectors.parsing.limits import MAX_REQUEST_BYTES, megabytes

_log = logging.getLogger(__name__)

_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "This is an old or password-protected Office file. Save it as xlsx or CSV.",
    b"%PDF": "This is a PDF file. Save the articles as JSON Lines or CSV.",
    b"\x28\xb5\x2f\xfd": "This file is compressed with Zstandard. Pipe it in: zstdcat FILE | foreshock replay -",
    _ZIP: "This is a workbook or an archive that was compressed again. Unpack it first.",
    _PARQUET: "This is a Parquet file that was compressed again. Unpack it first.",
}
_HEAD_BYTES = 1_000_000
_JSON = re.compile(r'\A[\s\x1e]*+(?:\{|\[\s*+\W)|^(?:\[\s*+)?\{\s*+"', re.MULTILINE)
# What spreadsheets save. With more to choose from, a few accents are too little to tell them apart.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)


def file_entries(path: Path, origin: str, parser: Parser) -> Iterator[Entry]:
    with path.open("rb") as file:
        stream = Unpacked(file)
        head = io.BufferedReader(stream).read(_HEAD_BYTES)
        file.seek(0)
        try:
            if head.startswith((_ZIP, _PARQUET)) and not stream.compressed:
                yield from _binary_entries(file, head, parser.fields)
            else:
                stream = Unpacked(file)
                yield from stream.guard(_text_entries(origin, stream, head, parser))
        except Unusable as problem:
            yield "whole file", Damage(str(problem))
        except UnicodeError:
            yield "whole file", Damage(f"The file is not in {parser.encoding}, which the setting `encoding` names.")


def _binary_entries(file: BinaryIO, head: bytes, fields: Fields) -> Iterator[Entry]:
    if head.startswith(_ZIP):
        from connectors.files.xlsx import xlsx_entries as read
    else:
        from connectors.files.parquet import parquet_entries as read
    position = ""
    try:
        for position, found in read(file, fields):
            yield position, found
    except Unusable:
        raise
    except Exception as error:  # zip, XML and Thrift readers each raise their own
        yield f"after {position}" if position else "whole file", Damage(f"The file is damaged or cut short: {error}")


def _text_entries(origin: str, stream: Unpacked, head: bytes, parser: Parser) -> Iterator[Entry]:
    for magic, reason in _UNREADABLE.items():
        if head.startswith(magic):
            raise Unusable(reason)
    buffered = io.BufferedReader(stream, 1 << 20)
    encoding = parser.encoding or _encoding(head)
    is_guess = not parser.encoding and not encoding.startswith("utf")
    opening = head.decode(encoding, "replace").lstrip("\ufeff")
    if opening.lstrip().startswith("<"):
        from connectors.parsing.feed_records import feed_entries

        document = buffered.read(MAX_REQUEST_BYTES + 1)
        if len(document) > MAX_REQUEST_BYTES:
            raise Unusable(f"The feed is larger than the limit of {megabytes(MAX_REQUEST_BYTES)}.")
        yield from feed_entries(document)
    elif _is_json(opening, parser.fields):
        # JSON is always Unicode (RFC 8259, section 8.1), so a byte that says otherwise is damage.
        yield from json_entries(_decoded(buffered, "utf-8" if is_guess else encoding), parser.fields)
    else:
        delimiter = header_delimiter(opening, parser.fields)
        if not delimiter and "\0" in opening:
            raise Unusable(
                "The file holds NUL bytes and no records that can be made out, so it is damaged or not text."
            )
        if is_guess:
            _notice_guess(origin, encoding)
        delimiter = delimiter or commonest_delimiter(opening)
        rows = delimited_rows(_decoded(buffered, encoding), delimiter, lambda: stream.problem is not None)
        yield from table_entries(rows, parser.fields, cells_may_slip=True)


def _is_json(opening: str, fields: Fields) -> bool:
    """JSON Lines may open with a damaged line, and a cell of a table may hold JSON."""
    found = _JSON.search(opening)
    return found is not None and not header_delimiter(opening[: found.start()], fields)


def _encoding(head: bytes) -> str:
    guess = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES, compat_names=False)
    return "utf-8" if guess["encoding"] in (None, "ascii") else str(guess["encoding"])


@cache  # a file may be read twice
def _notice_guess(origin: str, encoding: str) -> None:
    _log.warning(
        "%s is not valid UTF-8, and is read as %s. If its letters are wrong, set `encoding`.", origin, encoding
    )


def _decoded(stream: BinaryIO, encoding: str) -> io.TextIOWrapper:
    """A byte that does not fit the encoding becomes a lone surrogate, which costs only its own record."""
    codecs.register_error("lone-surrogate", lambda error: ("\udcff", error.end))
    return io.TextIOWrapper(stream, encoding, errors="lone-surrogate")
