"""Commands that read or maintain a store."""

import typer

app = typer.Typer()
