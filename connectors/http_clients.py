"""What polling a feed and posting to a webhook have in common."""

import logging
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

_LONGEST_RETRY_AFTER_S = 86_400.0


def keep_urls_out_of_logs() -> None:
    """Below this level, httpx logs each request's URL, host and response headers, and a URL may be a password."""
    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)


def status_of(response: httpx.Response) -> str:
    """With the standard's phrase, because the server's own may quote the URL."""
    return f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()


def retry_after_s(response: httpx.Response) -> float:
    """How long the server asks to be left alone, up to a day. It gives seconds or a date (RFC 9110, 10.2.3)."""
    header = response.headers.get("retry-after", "")
    try:
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", header):
            seconds = float(header)
        else:
            moment = parsedate_to_datetime(header)
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    except (ValueError, OverflowError):
        return 0
    return min(max(0, seconds), _LONGEST_RETRY_AFTER_S)
