"""Records out of JSON in any layout: Lines, an array, an API's reply, or several of these one after another.

A streaming JSON library stops at the first fault and holds a string of any size. So the extent of each record is found
here, within the limits, and `json` reads that much.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from connectors.parsing.entries import Damage, Entry
from connectors.parsing.fields import Fields
from connectors.parsing.limits import (
    EXCERPT_CHARACTERS,
    MAX_NESTING,
    MAX_RECORD_BYTES,
    NESTED_TOO_DEEPLY,
    RECORD_TOO_LARGE,
)

# The names under which replies keep their lists.
_LISTS = ("articles", "items", "posts", "results", "data", "docs", "entries", "records", "news", "hits", "response")
_WRAPPERS = frozenset({*_LISTS, "_source"})
_LIST_START = re.compile(rf'"(?:{"|".join(_LISTS)})"\s*:\s*\[(?=\s*+[^"\d\[\]])')
_ARRAY_START = re.compile(r"\[\s*+[^\[]")
_SPREAD_OBJECT = re.compile(r'\{[^\n]*+\s*?\n(?:[ \t]+[^{\s]|["}])')
_TO_BRACKET = re.compile(r'(?:[^"{}\[\]]++|"(?:[^"\\\n]++|\\.)*+"?)*+([{}\[\]])')
_NEXT_OBJECT = re.compile(r'[,\n]\s{0,200}+(?=\{\s{0,200}+")')
_SCALAR = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|.[^,{\]\n]*')
_CONTENT = re.compile(r"[^\s,\ufeff\x1a\x1e]")
_LINE_END = re.compile(r"\n")
_HEADER_REACH = 65_536
_DECODER = json.JSONDecoder(strict=False)  # a raw tab or line break in a string harms nothing


class Readable(Protocol):
    def read(self, size: int, /) -> str: ...


class _Cursor:
    """A place in a stream, with more than one record's limit of text ahead of it."""

    def __init__(self, stream: Readable) -> None:
        self._stream, self._ended = stream, False
        self.text, self.at, self.line = "", 0, 1
        self.offset = 0  # of `text` in the stream
        self.move_to(0)

    def move_to(self, index: int) -> None:
        self.line += self.text.count("\n", self.at, index)
        self.at = index
        while not self._ended and len(self.text) - self.at <= MAX_RECORD_BYTES:
            more = self._stream.read(2 * MAX_RECORD_BYTES)
            self.offset += self.at
            self.text, self.at, self._ended = self.text[self.at :] + more, 0, not more

    def skip_to(self, pattern: re.Pattern[str]) -> bool:
        while not (found := pattern.search(self.text, self.at)) and not self._ended:
            self.move_to(len(self.text) - 1024)  # a match may straddle two reads
        self.move_to(found.start() if found else len(self.text))
        return found is not None


def json_entries(stream: Readable, fields: Fields) -> Iterator[Entry]:
    cursor = _Cursor(stream)
    previous_line, on_line = 0, 0
    while cursor.skip_to(_CONTENT):
        if cursor.line > previous_line:
            for previous_line, record in _plain_lines(cursor):
                on_line = 1
                yield f"line {previous_line}", record
            if not cursor.skip_to(_CONTENT):
                return
        for line, value in _next_values(cursor, fields):
            records = _records(value, fields)
            for record in records:
                previous_line, on_line = line, on_line + 1 if line == previous_line else 1
                yield f"line {line}" + (f", record {on_line}" if on_line > 1 or len(records) > 1 else ""), record


def _plain_lines(cursor: _Cursor) -> Iterator[tuple[int, dict[str, Any]]]:
    """The short way through the usual JSON Lines. It stops at the first line that is not one small, sound record."""
    text, start, line = cursor.text, cursor.at, cursor.line
    while (end := text.find("\n", start, start + _HEADER_REACH)) > 0:
        record = _load(text[start:end])
        if type(record) is not dict or not _WRAPPERS.isdisjoint(record):
            break
        yield line, record
        start, line = end + 1, line + 1
    cursor.move_to(start)


def _next_values(cursor: _Cursor, fields: Fields) -> Iterator[tuple[int, Any]]:
    text, start, line = cursor.text, cursor.at, cursor.line
    end = _extent(text, start, one_line=True)
    if end is not None and not isinstance(value := _load(text[start:end]), Damage):
        cursor.move_to(end)
        yield line, value
    elif _ARRAY_START.match(text, start):
        cursor.move_to(start + 1)
        yield from _elements(cursor, fields)
    elif text[start] == "{" and (reply := _reply_header(text, start, fields)):
        header, list_start, closers = reply
        cursor.move_to(list_start)
        yield from ((at, _with_feed_title(value, header)) for at, value in _elements(cursor, fields))
        for _ in range(closers):  # what follows the list: paging, counts
            cursor.move_to(_extent(cursor.text, cursor.at, depth=1) or cursor.at)
    elif _SPREAD_OBJECT.match(text, start):
        yield line, _take(cursor, fields)
    else:
        rest = text[start : start + MAX_RECORD_BYTES + 1] if (stop := text.find("\n", start)) < 0 else text[start:stop]
        cursor.skip_to(_LINE_END)
        yield line, _load(rest)


def _elements(cursor: _Cursor, fields: Fields) -> Iterator[tuple[int, Any]]:
    while cursor.skip_to(_CONTENT):
        if cursor.text[cursor.at] == "]":
            cursor.move_to(cursor.at + 1)
            return
        yield cursor.line, _take(cursor, fields)
    yield cursor.line, Damage("The JSON ends in the middle of a list, so the input is cut short.")


def _take(cursor: _Cursor, fields: Fields) -> Any:
    """Read one value. A lost quote or brace puts its end in doubt, so damage ends where a sound article begins."""
    text, start = cursor.text, cursor.at
    scalar = None if text[start] in "{[" else _SCALAR.match(text, start)
    end = scalar.end() if scalar else _extent(text, start)
    if end is not None:
        value = _load(text[start:end])
        inside = (found.end() for found in _NEXT_OBJECT.finditer(text, start, end))
        if not isinstance(value, Damage) or not any(_article_at(text, at, fields) for at in inside):
            cursor.move_to(end)
            return value
    origin = cursor.offset + start
    while cursor.skip_to(_NEXT_OBJECT) and not _article_at(cursor.text, cursor.at, fields):
        cursor.move_to(cursor.at + 1)
    return _load(text[start : start + cursor.offset + cursor.at - origin])


def _article_at(text: str, start: int, fields: Fields) -> bool:
    start = text.index("{", start)
    end = _extent(text, start)
    return end is not None and isinstance(value := _load(text[start:end]), dict) and fields.fit(value)


def _extent(text: str, start: int, depth: int = 0, one_line: bool = False) -> int | None:
    """Where the value's brackets close, if they do so within the limits."""
    stop = start + MAX_RECORD_BYTES
    if one_line:
        if text[start] not in "{[":
            return None
        line_end = text.find("\n", start, start + _HEADER_REACH)
        if line_end > 0 and text.find("{", start + 1, line_end) < 0 and text[line_end - 1] == "}":
            return line_end  # the usual flat record of JSON Lines
    while bracket := _TO_BRACKET.match(text, start, stop):
        if one_line and text.find("\n", start, bracket.end()) >= 0:
            break
        start = bracket.end()
        depth += 1 if bracket[1] in "{[" else -1
        if depth <= 0:
            return start
        if depth > MAX_NESTING:
            break
    return None


def _open_brackets(text: str) -> list[str]:
    """The brackets that are open at the end of `text`, or at the point where they pass the limit."""
    brackets: list[str] = []
    at = 0
    while len(brackets) <= MAX_NESTING and (bracket := _TO_BRACKET.match(text, at)):
        at = bracket.end()
        brackets = [*brackets, bracket[1]] if bracket[1] in "{[" else brackets[:-1]
    return brackets


def _load(text: str) -> Any:
    if len(text) * 4 > MAX_RECORD_BYTES and len(text.encode(errors="replace")) > MAX_RECORD_BYTES:
        return Damage(RECORD_TOO_LARGE, text[:EXCERPT_CHARACTERS])
    if "\0" in text:
        return Damage("The record holds a NUL byte, so it is damaged or not text.", text)
    if text.count("[") + text.count("{") > MAX_NESTING and len(_open_brackets(text)) > MAX_NESTING:
        return Damage(NESTED_TOO_DEEPLY, text)
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        return Damage(f"The record is not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos}.", text)
    except ValueError:
        return Damage("The record holds a number with thousands of digits.", text)


def _reply_header(text: str, start: int, fields: Fields) -> tuple[Mapping[str, Any], int, int] | None:
    """If a reply opens here: what stands before its list, where the list begins, and how many objects enclose it."""
    at, brackets = start, ""
    while (bracket := _TO_BRACKET.match(text, at, start + _HEADER_REACH)) and len(brackets) < 8:
        brackets = brackets + bracket[1] if bracket[1] in "{[" else brackets[:-1]
        if not brackets or "\n{" in bracket[0]:
            break
        opening = _LIST_START.search(text, at, bracket.end() + 200) if brackets in ("{[", "{{[") else None
        at = bracket.end()
        if opening and opening.end() == at:
            header = _load(text[start:at] + "]" + "}" * (len(brackets) - 1))
            if isinstance(header, dict) and _list_in(header, fields) is not None:
                return header, at, len(brackets) - 1
    return None


def _list_in(value: Mapping[str, Any], fields: Fields) -> list[Any] | None:
    """A reply may have a title and a date of its own, and an article may have a list."""
    if value.keys().isdisjoint(_LISTS):
        return None
    for name in _LISTS:
        inner = value.get(name)
        inner = _list_in(inner, fields) if isinstance(inner, dict) else inner
        if isinstance(inner, list):
            holds_articles = any(isinstance(first, dict) and fields.fit(first) for first in inner[:1])
            if name == "articles" or holds_articles or not fields.fit(value):
                return inner
    return None


def _with_feed_title(record: Any, header: Mapping[str, Any]) -> Any:
    """A JSON Feed names its source once, at the top."""
    is_feed = isinstance(record, dict) and "jsonfeed.org" in str(header.get("version"))
    return {"source": header.get("title"), **record} if is_feed else record


def _records(value: Any, fields: Fields) -> list[Any]:
    if isinstance(value, dict):
        inner = _list_in(value, fields)
        if inner is None:
            return [value["_source"] if isinstance(value.get("_source"), dict) else value]  # Elasticsearch's hit
        value = [_with_feed_title(record, value) for record in inner]
    if isinstance(value, list):
        return [record for element in value for record in _records(element, fields)]
    return [value if isinstance(value, Damage) else Damage("The record is not a JSON object.", json.dumps(value))]
