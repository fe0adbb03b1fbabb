"""Alerts, from the outbox to their endpoints, at least once."""

from monitor.delivery.dispatcher import Dispatcher, EndpointStats

__all__ = ["Dispatcher", "EndpointStats"]
