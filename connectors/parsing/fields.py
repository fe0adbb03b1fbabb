"""Finding an article's fields in a record, by their usual names or by the user's mapping."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from connectors.parsing.entries import Record
from connectors.parsing.filler import NO_VALUE

FieldName = Literal["id", "published_at", "title", "body", "source", "url"]
Path = tuple[Any, ...]

# Best first. Letter case, accents, spaces and punctuation do not count, and a dot leads into a nested record.
USUAL_NAMES: Mapping[str, str] = {
    "id": "id guid uuid article_id story_id post_id doc_id identifier identifiant",
    "published_at": "published_at published pub_date date_published date_publish publication_date publish_date "
    "published_date published_on published_time publish_time published_utc publication_time web_publication_date "
    "date_de_publication date_publication date_time date_gmt date timestamp seen_date posted_at created_at "
    "created_utc created datum fecha time updated_at updated date_modified",
    "title": "title headline heading web_title article_title titre titel titulo",
    "body": "body text main_text full_text article_body article_text body_text content content_text content_html "
    "fields.body_text fields.body article texte contenu corps description summary abstract snippet excerpt "
    "lead_paragraph selftext fields.trail_text resume chapo",
    "source": "source source_name publisher outlet publication source_domain domain site thread.site media journal "
    "quelle fuente",
    "url": "url link web_url article_url permalink canonical_url href lien",
    "time_of_day": "time heure uhrzeit hora",
}
# Where APIs put the value when a field is an object: {"name": …}, {"rendered": …}, {"$date": …}.
_INNER_NAMES = ("name", "title", "rendered", "main", "value", "text", "href", "$date", "$oid", "domain", "id")


def _plain(name: Any) -> str:
    return _letters_and_digits(str(name)[:200])


@lru_cache(maxsize=4096)
def _letters_and_digits(name: str) -> str:
    without_note = re.sub(r"\(.{0,20}\)\s*$", "", name)  # "Date (UTC)"
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", without_note).casefold()))


class Fields:
    def __init__(self, mapping: Mapping[Any, str]) -> None:
        self.mapping = dict(mapping)
        self._plans: dict[tuple[Any, ...], dict[str, list[Path]]] = {}

    def locate(self, names: Iterable[Any]) -> dict[str, list[Path]]:
        """For each field, the paths to try in a record that has these names."""
        names = tuple(names)
        if (plan := self._plans.get(names)) is None:
            if len(self._plans) >= 256:
                self._plans.clear()
            plan = self._plan(names)
            if len(repr(names)) < 20_000:  # or the cache could be made to hold gigabytes
                self._plans[names] = plan
        return plan

    def fit(self, names: Iterable[Any]) -> bool:
        """Whether these are the names of an article: a date and some text."""
        plan = self.locate(names)
        return bool(plan["published_at"] and (plan["title"] or plan["body"]))

    def _plan(self, names: Sequence[Any]) -> dict[str, list[Path]]:
        by_plain_name = {_plain(name): name for name in reversed(names)}

        def find(path: str) -> list[Path]:
            if path in names:
                return [(path,)]
            if _plain(path) in by_plain_name:  # a table's flattened column, too
                return [(by_plain_name[_plain(path)],)]
            head, *rest = path.replace("[", ".").replace("]", "").split(".")
            return [(by_plain_name[_plain(head)], *rest)] if _plain(head) in by_plain_name else []

        mapped = {field: find(path) for field, path in self.mapping.items()}
        taken = [path for paths in mapped.values() for path in paths]
        # A record without the mapped name keeps the usual ones: one run may read inputs of several kinds.
        return {
            field: mapped.get(field) or [path for name in usual.split() for path in find(name) if path not in taken]
            for field, usual in USUAL_NAMES.items()
        }


def value_at(record: Record, path: Path) -> Any:
    """None if nothing is there."""
    value = record[path[0]]
    if len(path) == 1:
        return _scalar(value)
    for step in path[1:]:
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        elif isinstance(value, Mapping):
            value = value.get(step, next((value[name] for name in value if _plain(name) == _plain(step)), None))
        else:
            return None
    return _scalar(value)


def first_value(record: Record, paths: Sequence[Path]) -> Any:
    for path in paths:
        if (value := value_at(record, path)) is not None:
            return value
    return None


def _scalar(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip() in NO_VALUE else value
    if isinstance(value, bytes):
        return _scalar(value.decode(errors="surrogateescape"))
    if isinstance(value, Mapping):
        return next((inner for name in _INNER_NAMES if (inner := _scalar(value.get(name))) is not None), None)
    if isinstance(value, list):
        return "\n".join(str(part) for part in map(_scalar, value) if part is not None) or None
    if isinstance(value, float):
        return int(value) if value.is_integer() else _scalar(str(value)) and value
    return None if isinstance(value, bool) else value
