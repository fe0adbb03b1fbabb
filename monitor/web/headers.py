"""What a browser is told with every page, and how it is sent on to another."""

from urllib.parse import quote

from starlette.responses import RedirectResponse

BROWSER_HEADERS = {
    # plotly.js styles its charts inline. No script runs but the site's own files.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    # A newspaper does not learn what was searched for. With no-referrer, our own forms would send `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def path_to_root(path: str) -> str:
    return "../" * (path.count("/") - 1) or "./"


def redirect(path: str, target: str) -> RedirectResponse:
    """From the page at `path` to `target`, which is read as a path under the site's root, whatever it holds."""
    location = path_to_root(path) + quote(target.lstrip("/"), safe="/?&=#%+")
    return RedirectResponse(location, 303, BROWSER_HEADERS)
