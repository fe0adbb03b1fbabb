"""The one pipeline behind `run`, `replay` and `demo`."""
