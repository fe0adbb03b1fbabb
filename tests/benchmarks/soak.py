"""Stream many articles through Kafka to one daemon, and follow its memory, threads and open files. Linux only.

    python -m tests.benchmarks.soak FILE... [--articles 100000] [--per-window 1000] [--steps 10]

The texts of the files are given new ids and dates, and are used again, reworded, if there are too few. The last steps
send articles that the store already has: the corpus does not grow then, so memory should not either.
"""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from connectors.files import read_files
from connectors.kafka.cluster import Cluster
from connectors.kafka.files import publish_in_order
from connectors.kafka.producer import Publisher
from connectors.parsing import Parser
from state.records import Article
from tests.delivery.receiver import Receiver
from tests.service.brokers import any_broker
from tests.service.daemons import Daemon

START = datetime(2020, 1, 1, tzinfo=UTC)
CHUNK = 500
COLUMNS = {
    "articles": ("foreshock_stored_articles", 1),
    "boundaries": ("foreshock_boundary_duration_seconds_count", 1),
    "late": ("foreshock_late_articles_total", 1),
    "store MiB": ("foreshock_store_size_bytes", 2**20),
    "memory MiB": ("process_resident_memory_bytes", 2**20),
    "open files": ("process_open_fds", 1),
}


def handled(metrics):
    return sum(metrics[f"foreshock_{name}_total kafka"] for name in ("articles_ingested", "repeats", "rejects"))


def stream(texts, numbers, per_window):
    for number in numbers:
        lap, original = number // len(texts), texts[number % len(texts)]
        # Joined to another text at each lap, so that it is not folded away as a copy.
        body = f"{texts[(number + lap) % len(texts)].title} {original.body}" if lap else original.body
        yield replace(original, id=str(number), published_at=START + timedelta(days=number / per_window), body=body)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--per-window", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--grace", default="30s")
    options = parser.parse_args()
    usable = (item for item in read_files(options.files, Parser()) if isinstance(item, Article))
    texts = list(islice(usable, options.articles))

    with any_broker() as broker, Receiver() as receiver, tempfile.TemporaryDirectory() as state:
        topic = broker.create_topic(4)
        flags = ["--kafka", broker.address, "--topic", topic, "--window", "1d", "--language", "en"]
        flags += ["--grace", options.grace, "--each-alert", "--webhook", receiver.url]
        with Daemon(state, *flags) as daemon, closing(Publisher(Cluster(broker.address), topic)) as publisher:
            sent, samples = 0, []

            def wait_until(condition):
                while not condition(daemon.metrics()):
                    time.sleep(0.5)

            def send(numbers):
                """Stay a little ahead of the daemon, as a live stream would."""
                nonlocal sent
                for start in range(0, len(numbers), CHUNK):
                    chunk = stream(texts, numbers[start : start + CHUNK], options.per_window)
                    sent += publish_in_order(chunk, publisher).articles
                    wait_until(lambda metrics: handled(metrics) >= sent - CHUNK)  # noqa: B023

            def sample(label):
                metrics, threads = daemon.metrics(), len(list(Path(f"/proc/{daemon.process.pid}/task").iterdir()))
                samples.append((threads, metrics["process_open_fds"]))
                figures = [metrics[name] / unit for name, unit in COLUMNS.values()]
                print(f"{label:>10}", *(f"{figure:10,.0f}" for figure in [*figures, threads]), flush=True)

            print(*(f"{name:>10}" for name in ["", *COLUMNS, "threads"]))
            size = options.articles // options.steps
            for step in range(options.steps):
                send(range(step * size, (step + 1) * size))
                sample(f"step {step + 1}")
            wait_until(lambda metrics: handled(metrics) == sent and not metrics["foreshock_waiting_articles"])
            sample("caught up")
            for _ in range(3):
                send(range(size))
                wait_until(lambda metrics: handled(metrics) == sent)
                sample("repeats")
            assert daemon.stop() == 0
            daemon.lines.clear()
        print(f"{len(set(receiver.ids))} alerts. Threads and open files: {samples[0]} at first, {samples[-1]} at last.")


if __name__ == "__main__":
    main()
