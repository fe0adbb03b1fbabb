"""Commands for the analyst's view."""

import typer

app = typer.Typer()
