"""Records out of an RSS or Atom document."""

import codecs
import io
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urljoin

import feedparser

from connectors.parsing.entries import Damage, Entry, Record, Unusable

# feedparser expands entities that do not nest, however long they are and however often they are used.
_LONG_ENTITY = re.compile(rb"<!ENTITY[^>]{120}")
# It raises on a reference to a surrogate or past Unicode's end, which would cost the whole feed.
_IMPOSSIBLE_CHARACTER = re.compile(rb"&#(?:[xX]0*([0-9a-fA-F]{4,20})|0*(\d{5,20}));")
_OPEN_ITEM = re.compile(rb"<(/?)(?:item|entry)[\s>]")
_END = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF|channel)\s*>")


def feed_entries(document: bytes, content_type: str = "", base_url: str = "") -> list[Entry]:
    """Raises Unusable if the document is no feed at all."""
    if document.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # PowerShell saves a download this way, and feedparser would believe the declaration that is left in it.
        document, content_type = document.decode("utf-16", "replace").encode(), "application/xml; charset=utf-8"
    if _LONG_ENTITY.search(document):
        raise Unusable("The feed defines an XML entity that is longer than the limit of 120 bytes.")
    try:
        # Given bytes, feedparser would first try them as the name of a file.
        parsed = feedparser.parse(
            io.BytesIO(_IMPOSSIBLE_CHARACTER.sub(_replace_impossible, document)),
            response_headers={"content-type": content_type} if content_type else None,
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as error:  # its lenient parser names no errors of its own
        raise Unusable(f"The feed cannot be read ({type(error).__name__}).") from None
    if not parsed.get("version") and not parsed.entries:
        raise Unusable("This is not an RSS, Atom or JSON feed. If it is a web page, look for its feed's address.")
    records: list[Record | Damage] = [_record(entry, parsed.feed, base_url) for entry in parsed.entries]
    if parsed.bozo and b"\0<" not in document[:200] and not _END.search(document):
        ends_inside_item = _OPEN_ITEM.findall(document)[-1:] == [b""]
        last = records.pop() if ends_inside_item and records else ""
        records.append(Damage("The feed is cut short.", str(last)))
    return [(f"item {number}", record) for number, record in enumerate(records, 1)]


def _replace_impossible(reference: re.Match[bytes]) -> bytes:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return b"&#xFFFD;" if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else reference[0]


def _record(entry: Mapping[str, Any], feed: Mapping[str, Any], base_url: str) -> Record:
    link = entry.get("feedburner_origlink") or entry.get("link") or ""
    if entry.get("guidislink") and link == entry.get("id") and not link.startswith("http"):
        link = ""
    site = feed.get("link", "")
    return {
        "id": entry.get("id"),
        # The dates stay as written: feedparser's own reading fills in what is missing from today's.
        "published_at": entry.get("published") or entry.get("updated") or entry.get("created"),
        "title": entry.get("title"),
        "content": max((content.get("value", "") for content in entry.get("content", ())), key=len, default=None),
        "summary": entry.get("summary"),
        # An aggregator names the outlet of each item.
        "source": entry.get("source", {}).get("title") or feed.get("title"),
        "url": _absolute(link, site if site.startswith("http") else base_url),
    }


def _absolute(link: str, base_url: str) -> str:
    try:
        return urljoin(base_url, link) if link and "://" not in link else link
    except ValueError:
        return link
