"""Commands that talk to Kafka or run the daemon."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from monitor.cli import options
from monitor.settings import load_settings
from monitor.settings.service import ServiceSettings
from state.records import ForeshockError

app = typer.Typer()


def _option(setting: str, metavar: str, note: str = "") -> typer.models.OptionInfo:
    return Option(metavar=metavar, help=f"{ServiceSettings.model_fields[setting].description} {note}".strip())


Kafka = Annotated[str | None, _option("kafka", "HOST:PORT")]
Host = Annotated[str | None, _option("host", "ADDRESS", "Default: 127.0.0.1.")]
Port = Annotated[int | None, _option("port", "N", f"Default: {ServiceSettings().port}.")]


@app.command()
def run(
    config: options.Config = None,
    kafka: Kafka = None,
    topic: Annotated[list[str] | None, _option("topic", "NAME", "Repeatable.")] = None,
    feed: Annotated[list[str] | None, Option(metavar="URL", help="An RSS, Atom or JSON feed. Repeatable.")] = None,
    opml: Annotated[list[Path] | None, Option(metavar="FILE", help="An OPML list of feeds. Repeatable.")] = None,
    webhook: options.Webhook = None,
    until_idle: Annotated[
        bool, Option("--until-idle", help="Close the last window once caught up, deliver each alert, and exit.")
    ] = False,
    each_alert: Annotated[
        bool, Option("--each-alert", help=ServiceSettings.model_fields["each_alert"].description)
    ] = False,
    state: options.State = None,
    window: options.Window = None,
    lateness: Annotated[str | None, _option("lateness", "TIME", "Default: 10m.")] = None,
    grace: Annotated[str | None, _option("grace", "TIME", "Default: 30s.")] = None,
    engine: options.Engine = None,
    model: options.Model = None,
    text: options.Text = None,
    language: options.Language = None,
    sensitivity: options.Sensitivity = None,
    publish_topic: Annotated[str | None, _option("publish_topic", "NAME")] = None,
    dead_letter_topic: Annotated[str | None, _option("dead_letter_topic", "NAME")] = None,
    events_topic: Annotated[str | None, _option("events_topic", "NAME")] = None,
    host: Host = None,
    port: Port = None,
    log_format: Annotated[str | None, _option("log_format", "FORM")] = None,
) -> None:
    """Watch Kafka topics, feeds and POST /articles, and alert when a topic forms."""
    flags: dict[str, Any] = locals() | {"until_idle": None, "each_alert": each_alert or None}
    settings = load_settings(**flags)

    from monitor.daemon import logs, service

    logs.configure(settings.log_format, settings.log_level)
    try:
        service.run(settings, until_idle=until_idle)
    except Exception as error:
        expected = isinstance(error, ForeshockError)
        logging.getLogger(__name__).error(error if expected else "Stopped by a fault", exc_info=not expected)
        raise typer.Exit(1) from error


@app.command()
def publish(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Files or folders of articles; - for stdin.")],
    config: options.Config = None,
    kafka: Kafka = None,
    topic: Annotated[str | None, Option(metavar="NAME", help="The topic to write to.")] = None,
    date_order: Annotated[str | None, Option(metavar="ORDER", help="day-first or month-first, for 03/04/2024.")] = None,
) -> None:
    """Send the articles in files to a Kafka topic, in order of time."""
    settings = load_settings(config, kafka=kafka, topic=topic, date_order=date_order)
    if len(settings.topic) != 1:
        raise ForeshockError("Name the one topic to write to: --topic NAME.")

    from connectors.files import read_files
    from connectors.kafka.files import publish_in_order
    from connectors.kafka.producer import Publisher

    with closing(Publisher(settings.cluster(), settings.topic[0])) as publisher:
        result = publish_in_order(read_files(files, settings.parser()), publisher)
    if left_out := result.rejects + result.too_large:
        typer.echo(f"Left out {left_out:,} of the records, such as:", err=True)
        for example in result.examples:
            typer.echo(f"  {example!r}", err=True)
    if not result.articles:
        raise ForeshockError("Nothing was published: the input holds no usable article.")
    typer.echo(f"Published {result.articles:,} articles to {publisher.topic}.")
    if result.too_large:
        raise ForeshockError(f"{result.too_large:,} articles were too large. Raise the topic's max.message.bytes.")
