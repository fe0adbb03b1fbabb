"""Kafka, through kafka-python: articles in; articles, rejects and events out."""
