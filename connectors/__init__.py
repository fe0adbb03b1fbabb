"""The outside world: Kafka, files and feeds in; webhooks out."""
