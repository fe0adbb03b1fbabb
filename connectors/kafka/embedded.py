"""The records that workers write and the daemon reads. docs/scaling.md describes them."""

from collections.abc import Sequence

from kafka.structs import TopicPartition

from connectors.kafka.producer import Message
from connectors.parsing import MAX_ARTICLE_BYTES, Parser, to_message
from state.records import Article, Embedding, Reject

_MODEL, _TEXT, _VECTOR = "foreshock-model", "foreshock-text", "foreshock-vector"
_ORIGIN, _POSITION, _REASON = "foreshock-origin", "foreshock-position", "foreshock-reason"
_MAX_HEADER_BYTES = 2000
_PLAIN = Parser()

Headers = Sequence[tuple[str, bytes | None]]


def embedded_partition(raw: TopicPartition, raw_topics: Sequence[str]) -> int:
    """Each raw partition has one to itself. Two workers never keep pace, so a shared one would be out of order."""
    return raw.partition * len(raw_topics) + sorted(raw_topics).index(raw.topic)


def embedded_message(article: Article, embedding: Embedding, partition: int) -> Message:
    headers: dict[str, str | bytes] = {_MODEL: embedding.model, _TEXT: embedding.text, _VECTOR: embedding.vector}
    return Message(article.id, to_message(article), headers, partition)


def rejected_message(reject: Reject, partition: int) -> Message:
    headers = {_ORIGIN: reject.origin, _POSITION: reject.position, _REASON: reject.reason[:_MAX_HEADER_BYTES]}
    return Message(reject.origin, reject.record.encode()[:MAX_ARTICLE_BYTES], headers, partition)


def read_embedded(
    value: bytes | None, headers: Headers, origin: str, position: str
) -> tuple[list[Article | Reject], dict[Article, Embedding]] | None:
    """What a worker's record holds, or None if the record is of any other kind."""
    found = {name: content or b"" for name, content in headers}

    def text(name: str) -> str:
        return found.get(name, b"")[:_MAX_HEADER_BYTES].decode(errors="replace")

    if _REASON in found:
        record = (value or b"")[:MAX_ARTICLE_BYTES].decode(errors="replace")
        return [Reject(text(_ORIGIN) or origin, text(_POSITION) or position, text(_REASON), record)], {}
    if _VECTOR not in found or value is None:
        return None
    # The worker has applied the setting `fields`, and written the usual names.
    parsed = _PLAIN.parse_message(value, origin, position)
    if len(parsed) == 1 and isinstance(parsed[0], Article):
        return parsed, {parsed[0]: Embedding(text(_MODEL), text(_TEXT), found[_VECTOR])}
    return parsed, {}
