"""Polling RSS, Atom and JSON feeds."""

from connectors.feeds.opml import read_opml
from connectors.feeds.source import FeedSource

__all__ = ["FeedSource", "read_opml"]
