"""One way to ask a store, whether it lies idle or a daemon holds it."""

from monitor.access.holder import hold_store
from monitor.access.queries import LocalQueries, Queries, open_queries

__all__ = ["LocalQueries", "Queries", "hold_store", "open_queries"]
