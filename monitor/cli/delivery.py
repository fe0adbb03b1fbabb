"""Commands about endpoints and the outbox."""

import typer

app = typer.Typer()
