"""Publishing an archive: articles in any order go out in order of time.

A daemon that is already listening closes a window once later dates arrive. In order of time, no article comes after
its window has closed, so it reaches the same events as a replay.
"""

import heapq
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from connectors.kafka.producer import Message, Publisher, article_message
from state.records import Article, Reject, to_microseconds

_RUN_BYTES = 64 * 2**20  # sorted in memory; more than this spills to temporary files
_MESSAGES_PER_FLUSH = 1000
_EXAMPLES = 5

_Entry = tuple[int, str, str]  # published at, key, value


@dataclass(slots=True)
class Published:
    articles: int = 0
    rejects: int = 0
    too_large: int = 0
    examples: list[str] = field(default_factory=list)  # of what was left out, and why

    def note(self, example: str) -> None:
        if len(self.examples) < _EXAMPLES:
            self.examples.append(example)


def publish_in_order(
    parsed: Iterable[Article | Reject], publisher: Publisher, run_bytes: int = _RUN_BYTES
) -> Published:
    result = Published()

    def entries() -> Iterator[_Entry]:
        for item in parsed:
            if isinstance(item, Reject):
                result.rejects += 1
                result.note(f"{item.origin}, {item.position}: {item.reason}")
            else:
                message = article_message(item)
                yield to_microseconds(item.published_at), message.key, message.value.decode()

    ordered = _sorted(entries(), run_bytes)
    while messages := [Message(key, value.encode()) for _, key, value in islice(ordered, _MESSAGES_PER_FLUSH)]:
        too_large = publisher.publish(messages)
        result.articles += len(messages) - len(too_large)
        result.too_large += len(too_large)
        for message in too_large:
            result.note(f"article {message.key}: {len(message.value):,} bytes is more than the topic takes")
    return result


def _sorted(entries: Iterable[_Entry], run_bytes: int) -> Iterator[_Entry]:
    with ExitStack() as stack:
        spilled: list[IO[str]] = []
        run: list[_Entry] = []
        size = 0
        for entry in entries:
            run.append(entry)
            size += len(entry[2])
            if size >= run_bytes:
                spilled.append(stack.enter_context(tempfile.TemporaryFile("w+", encoding="ascii")))
                spilled[-1].writelines(f"{json.dumps(entry)}\n" for entry in sorted(run))
                spilled[-1].seek(0)
                run, size = [], 0
        yield from heapq.merge(sorted(run), *(map(tuple, map(json.loads, file)) for file in spilled))
