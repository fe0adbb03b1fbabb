"""The settings for where alerts go."""

from pydantic import BaseModel


class DeliverySettings(BaseModel):
    pass
