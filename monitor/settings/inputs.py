"""The settings for reading files, feeds and records."""

from pydantic import BaseModel


class InputSettings(BaseModel):
    pass
