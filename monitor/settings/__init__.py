"""Settings, from flags, then `FORESHOCK_*` variables, then a TOML file."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from monitor.settings.core import CoreSettings
from monitor.settings.delivery import DeliverySettings
from monitor.settings.inputs import InputSettings
from monitor.settings.service import ServiceSettings
from state.records import ForeshockError


class Settings(DeliverySettings, ServiceSettings, InputSettings, CoreSettings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FORESHOCK_", env_ignore_empty=True, extra="forbid")


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """A flag that is None or an empty list was not given."""
    given = {name: value for name, value in flags.items() if value is not None and value != []}
    try:
        from_file = tomllib.loads(config.read_text(encoding="utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise ForeshockError(f"The config file {config} cannot be read: {error}") from error
    try:
        return Settings(**(from_file | EnvSettingsSource(Settings)() | given))
    except ValidationError as error:
        raise ForeshockError("\n".join(map(_explain, error.errors()))) from None
    except SettingsError as error:
        raise ForeshockError(f"A FORESHOCK_ variable that holds a list or table must be JSON: {error}") from None


def _explain(problem: ErrorDetails) -> str:
    """Name the setting but never its value, which may be a secret."""
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"Setting `{name}`: " * bool(name) + problem["msg"].removeprefix("Value error, ")
    similar = difflib.get_close_matches(name, Settings.model_fields, n=1)
    return f"There is no setting `{name}`." + "".join(f" Did you mean `{other}`?" for other in similar)
