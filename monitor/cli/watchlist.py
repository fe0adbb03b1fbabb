"""The command that ranks the open outliers."""

from typing import Annotated

import typer
from typer import Option

from monitor.cli import options
from monitor.settings import load_settings

app = typer.Typer()


@app.command()
def watchlist(
    config: options.Config = None,
    state: options.State = None,
    limit: Annotated[int, Option(min=1, max=100_000, metavar="N", help="How many groups to show.")] = 15,
    as_json: Annotated[bool, Option("--json", help="Print JSON Lines, an outlier a line.")] = False,
) -> None:
    """Rank the open outliers by their chance of joining a topic. It works while the daemon runs."""
    folder = load_settings(config, state=state).state

    from monitor.access import open_queries
    from monitor.access.output import output_to
    from monitor.access.tables import write_table
    from monitor.terminal import Terminal
    from state.watchlist import watchlist as ranked

    with open_queries(folder) as queries:
        outliers = queries.ask(ranked, limit=limit, offset=0)
    if as_json:
        with output_to(None) as file:
            write_table(outliers, "jsonl", file)
    else:
        Terminal().watchlist(outliers.to_pylist())
