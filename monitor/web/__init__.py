"""Foreshock over HTTP."""
