"""Commands that repeat the papers' studies."""

import typer

app = typer.Typer()
