"""Dates in words, RFC 822 among them, in English, French, German, Spanish, Portuguese and Italian."""

import re
import unicodedata
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

_MONTHS = (
    "jan january janv janvier januar enero ene janeiro gennaio",
    "feb february fev fevr fevrier februar febrero fevereiro febbraio",
    "mar march mars marz mrz marzo marco",
    "apr april avr avril abr abril aprile",
    "may mai mayo maio maggio",
    "jun june juin juni junio junho giugno",
    "jul july juil juill juillet juli julio julho luglio",
    "aug august aout agosto",
    "sep sept september septembre septiembre setembro settembre",
    "oct october octobre okt oktober octubre out outubro ottobre",
    "nov november novembre noviembre novembro",
    "dec december decembre dez dezember dic diciembre dezembro dicembre",
)
# A weekday adds nothing to a full date. "mar." is Tuesday only if a month follows it.
_WEEKDAY = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|(?:lun|mer(?:cre)?|jeu|ven(?:dre)?|sam|same)"
    r"(?:di)?|mardi|dim(?:anche)?|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|lunes|martes|miercoles|jueves"
    r"|viernes|sabado|domingo|(?:segunda|terca|quarta|quinta|sexta)(?:-feira)?|seg|ter|qua|qui|sex|sab|dom"
    r"|(?:lune|marte|mercole|giove|vener)di|sabato|domenica|mar(?=\.?,? \d\d? [a-z]{3}))\b\.?,?",
    re.IGNORECASE,
)
# Hours from UTC. RFC 822's zones come first; IST is left out, because it is India's, Ireland's and Israel's.
_ZONES = {
    **{"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"WAT": 1, "SAST": 2, "EAT": 3, "PKT": 5, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "BRT": -3, "HST": -10},
    **{"AWST": 8, "ACST": 9.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "AKST": -9, "AKDT": -8},
}
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_REGION = re.compile(r"\[?\b([A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+)+)\]?$")
# dateutil makes what it can of a range or a list: "March 5-7, 2024" would be 20:24 on 5 March 2007.
_YEAR = re.compile(r"(?<!\S)(?:19|20)\d\d\b")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_REWRITES = (
    (re.compile(r"(?<=[+-]\d{4}) (?:\(.*\)|[A-Z]{3,4})$"), ""),  # the zone's name after its offset
    (re.compile(r"\b(?:GMT|UTC) ?(?=[+-]\d)"), ""),  # dateutil reads GMT+1 as POSIX does: one hour *behind*
    (re.compile(r"(?<=\d) ?h ?(\d\d)\b"), r":\1"),
    (re.compile(r"(?<=\d)er\b|(?<=\d)\.(?= [A-Za-z]{3})"), ""),
    (re.compile(r"\b([ap])\.m\.", re.IGNORECASE), r"\1m"),
    (re.compile(r"\b(?:le|a las|a|as|de|um|uhr|alle|the)\b|\s[-–|]\s|^'", re.IGNORECASE), " "),
    (re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]"), r"\1-\2-\3 "),
)
# dateutil completes a date from a default. Two defaults that share nothing show whether it did.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class _Words(parser.parserinfo):
    MONTHS = [tuple(names.split()) for names in _MONTHS]  # type: ignore[misc]  # noqa: RUF012
    WEEKDAYS = []  # noqa: RUF012

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year > 99 else year + (2000 if year < 69 else 1900)


_PARSER = parser.parser(_Words())


@lru_cache(maxsize=4096)
def parse_spelled(text: str) -> datetime:
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
    region = _REGION.search(text)
    text = _WEEKDAY.sub(" ", text[: region.start()] if region else text).strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    try:
        moment, other = (_PARSER.parse(text, default=default, tzinfos=_zone) for default in _DEFAULTS)
        if region and not moment.tzinfo:
            moment, other = (each.replace(tzinfo=ZoneInfo(region[1])) for each in (moment, other))
    except (parser.ParserError, ZoneInfoNotFoundError):
        raise ValueError("its form is not known") from None
    if moment != other:
        raise ValueError("it lacks a year, a month or a day")
    if set(_YEAR.findall(text)) - {str(moment.year)} or len(_ISO_DAY.findall(text)) > 1:
        raise ValueError("it names more than one day")
    return moment


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    if name in _REGIONS:
        return ZoneInfo(_REGIONS[name])
    if name is not None and name not in _ZONES:
        raise ValueError(f"the zone {name} is unknown or ambiguous, so give its offset")
    return timezone(timedelta(hours=_ZONES[name])) if name else None
