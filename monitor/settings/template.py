"""The commented config file that `init` writes, made from the settings' own descriptions."""

import json
import textwrap
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from monitor.settings import Settings
from monitor.settings.delivery import Endpoint

_HEAD = """\
# Foreshock's settings. Use them with `--config FILE`, or with FORESHOCK_CONFIG=FILE.
# A flag wins over a FORESHOCK_* variable, and a variable wins over this file.
# To change a setting, remove the # before it. The value shown is its default; "" stands for none."""


def config_template() -> str:
    lines, written = [_HEAD], {"endpoints"}
    for group in reversed(Settings.__mro__):
        if issubclass(group, BaseModel) and (names := [name for name in group.model_fields if name not in written]):
            lines += ["", f"## {group.__name__.removesuffix('Settings') or 'Other'}"]
            lines += (line for name in names for line in _entry(name, group.model_fields[name]))
            written.update(names)
    # In TOML every key after a table belongs to it, so tables come last.
    lines += ["", "## Endpoints", "", *_comment(Settings.model_fields["endpoints"]), "#[endpoints.newsroom]"]
    lines += (line for name, field in Endpoint.model_fields.items() for line in _entry(name, field))
    return "\n".join(lines) + "\n"


def default_of(field: FieldInfo) -> str:
    """As TOML."""
    return _toml(field.get_default(call_default_factory=True))


def _entry(name: str, field: FieldInfo) -> Iterator[str]:
    yield from ("", *_comment(field), f"#{name} = {default_of(field)}")


def _comment(field: FieldInfo) -> list[str]:
    return textwrap.wrap(field.description or "", 100, initial_indent="# ", subsequent_indent="# ")


def _toml(value: Any) -> str:
    if isinstance(value, timedelta):
        seconds = int(value.total_seconds())
        value = f"{seconds // 60}m" if seconds and not seconds % 60 else f"{seconds}s"
    return json.dumps(str(value) if isinstance(value, Path) else "" if value is None else value)
