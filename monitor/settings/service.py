"""The settings for the daemon: Kafka, event time, HTTP and logs."""

from pydantic import BaseModel


class ServiceSettings(BaseModel):
    pass
