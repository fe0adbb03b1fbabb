"""The analyst's view: pages, a JSON API, an Atom feed and the briefing."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.settings import Settings


def serve(settings: "Settings") -> None:
    """Serve the pages over a store, without ingest. Prints their URL, and returns after Ctrl-C or SIGTERM."""
    from monitor.site.standalone import serve_until_stopped

    serve_until_stopped(settings)
