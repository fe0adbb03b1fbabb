"""Time real daemons and workers on a backlog in Kafka. The broker runs on the same cores."""

import os
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime

from connectors.kafka.cluster import Cluster
from connectors.kafka.embedded import embedded_message
from connectors.kafka.producer import Publisher, article_message
from monitor.embedding import ENGLISH_MODEL, embed_articles, load_encoder
from state.records import Embedding
from tests.benchmarks import streams
from tests.delivery.receiver import eventually
from tests.service.brokers import any_broker
from tests.service.daemons import Daemon, Service

PARTITIONS = 4
STREAMS = {"headlines": ("nyt-headlines-2014-2016", 30_000), "summaries": ("nyt-2021", 12_000)}
PRE_EMBEDDED = 24_000
WORKER_ARTICLES = 3000
DEBUG = {"FORESHOCK_LOG_LEVEL": "debug"}


def sample(kind):
    name, count = STREAMS[kind]
    return streams.articles_of(name)[-count:]


def publish(broker, topic, messages):
    """Evenly over the partitions."""
    with closing(Publisher(Cluster(broker.address), topic)) as publisher:
        publisher.publish([replace(message, partition=n % PARTITIONS) for n, message in enumerate(messages)])


def moment(entry):
    return datetime.fromisoformat(entry["time"]).timestamp()


def last_batch(services, words, count):
    """When `count` articles were done, by the services' logs."""
    while True:
        batches = [entry for service in services for entry in service.logged(words)]
        if sum(entry["articles"] for entry in batches) >= count:
            return max(map(moment, batches))
        assert all(service.process.poll() is None for service in services), [one.lines[-1] for one in services]
        time.sleep(0.25)


def daemon_rate(broker, messages):
    """From the daemon's `Started`, before it has connected, to the commit of its last article."""
    publish(broker, topic := broker.create_topic(PARTITIONS), messages)
    flags = ("--kafka", broker.address, "--topic", topic, "--language", "en")
    with tempfile.TemporaryDirectory() as state, Daemon(state, *flags, env=DEBUG) as daemon:
        ended = last_batch([daemon], "Stored a batch", len(messages))
        daemon.stop()
        daemon.lines.clear()
        return len(messages) / (ended - moment(daemon.wait_for_log("Started")))


def kafka():
    encoder = load_encoder(ENGLISH_MODEL)
    with any_broker() as broker:
        for kind in STREAMS:
            articles = sample(kind)
            embed_articles(encoder, articles[:64], "both")
            started = time.perf_counter()
            vectors = embed_articles(encoder, articles, "both")
            alone = len(articles) / (time.perf_counter() - started)
            rate = daemon_rate(broker, [article_message(article) for article in articles])
            print(
                f"Ingest of {kind} through Kafka: {rate:,.0f} a second, the encoder alone {alone:,.0f}: "
                f"{rate / alone:.0%}",
                flush=True,
            )
        messages = [
            embedded_message(replace(one, id=f"{one.id} {copy}"), Embedding(ENGLISH_MODEL, "both", vector.tobytes()), 0)
            for copy in range(PRE_EMBEDDED // len(articles))
            for one, vector in zip(articles, vectors, strict=True)
        ]
        print(f"Ingest of {kind} that workers embedded: {daemon_rate(broker, messages):,.0f} a second", flush=True)


def workers_rate(broker, messages, cores):
    """With a worker bound to each core: from when the first begins a batch to when Kafka has confirmed the last."""
    raw, embedded = broker.create_topic(PARTITIONS), broker.create_topic(PARTITIONS)
    flags = ("--kafka", broker.address, "--topic", raw, "--embedded-topic", embedded, "--language", "en")
    env = DEBUG | {"FORESHOCK_WORKER_GROUP": raw, "FORESHOCK_WORKER_THREADS": "1"}
    with ExitStack() as stack:
        started = [stack.enter_context(Service("worker", *flags, env=env, **bound_to(core))) for core in cores]
        eventually(
            lambda: {one.metrics()["foreshock_worker_partitions"] for one in started} == {PARTITIONS / len(cores)}
        )
        publish(broker, raw, messages)
        ended = last_batch(started, "Embedded a batch", len(messages))
        began = min(moment(first := one.wait_for_log("Embedded a batch")) - first["seconds"] for one in started)
        for one in started:
            one.stop()
            one.lines.clear()
    return len(messages) / (ended - began)


def bound_to(core):
    return {"preexec_fn": lambda: os.sched_setaffinity(0, {core})}


def workers():
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise SystemExit("Two workers need two cores.")
    messages = [article_message(article) for article in sample("summaries")[-WORKER_ARTICLES:]]
    with any_broker() as broker:
        one, two = workers_rate(broker, messages, cores[:1]), workers_rate(broker, messages, cores)
    print(f"Two one-core workers on summaries: {two:,.0f} a second, one {one:,.0f}: {two / one:.2f}x", flush=True)
