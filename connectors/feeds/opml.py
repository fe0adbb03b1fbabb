"""The list of feeds that a feed reader exports."""

import re
from pathlib import Path

import chardet

from connectors.parsing.limits import MAX_REQUEST_BYTES, megabytes
from connectors.parsing.text import unescaped
from state.records import ForeshockError

# An XML parser would refuse the bare "&" that many lists have in their titles and addresses.
_COMMENT_OR_URL = re.compile(r"""<!--.*?(?:-->|\Z)|\sxmlUrl\s*=\s*(?:"([^"<]+)"|'([^'<]+)')""", re.IGNORECASE | re.S)


def read_opml(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            document = file.read(MAX_REQUEST_BYTES + 1)
    except OSError as error:
        raise ForeshockError(f"The OPML file {path} cannot be read: {error.strerror}.") from None
    if len(document) > MAX_REQUEST_BYTES:
        raise ForeshockError(f"The OPML file {path} is larger than the limit of {megabytes(MAX_REQUEST_BYTES)}.")
    found = _COMMENT_OR_URL.findall(document.decode(chardet.detect(document)["encoding"] or "utf-8", "replace"))
    urls = [unescaped(url) for quoted in found if (url := "".join(quoted).strip())]
    if not urls:
        raise ForeshockError(f"The OPML file {path} lists no feed: no <outline> in it has an xmlUrl.")
    return urls
