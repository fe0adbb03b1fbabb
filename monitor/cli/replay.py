"""Commands that run the pipeline over files."""

import typer

app = typer.Typer()
