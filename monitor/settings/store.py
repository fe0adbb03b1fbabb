"""The settings for what a store keeps."""

from pydantic import BaseModel, Field


class StoreSettings(BaseModel):
    # Under a month, an outlier would be deleted before its time to convert is up.
    retention_days: int | None = Field(
        None,
        ge=30,
        le=36_500,
        description="The daemon forgets articles older than this many days, 30 or more. Default: it keeps all.",
    )
