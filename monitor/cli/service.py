"""Commands that talk to Kafka or run the daemon."""

import typer

app = typer.Typer()
