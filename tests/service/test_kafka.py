"""The Kafka source and publisher, against a real broker."""

import json
import os
import threading
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partialmethod

import pytest
from kafka import KafkaConsumer, TopicPartition

from connectors.kafka.cluster import Cluster, KafkaUnavailable
from connectors.kafka.consumer import KafkaSource
from connectors.kafka.files import publish_in_order
from connectors.kafka.producer import Message, Publisher, Relay, rejects_of
from connectors.parsing import Parser
from monitor.settings import load_settings
from state.records import Article
from tests.delivery.receiver import eventually
from tests.service.brokers import Broker, behind_gateway, free_port, secured, tansu
from tests.service.daemons import article, kafka_source


def news(numbers):
    return [article(number, "2024-03-01T10:00:00Z") for number in numbers]


@dataclass
class Reading:
    """Does with a source what the daemon does, and keeps what came."""

    source: object
    ids: list = field(default_factory=list)
    rejects: list = field(default_factory=list)
    cursors: dict = field(default_factory=dict)
    lanes: dict = field(default_factory=dict)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.source.close()

    def step(self):
        poll = self.source.poll(0.05)
        for batch in poll.batches.values():
            self.ids += [int(article.id) for article in batch.articles]
            self.rejects += batch.rejects
            self.cursors |= batch.cursors
        self.source.acknowledge(poll)
        self.lanes = poll.lanes
        return list(poll.lanes.values())

    def catch_up(self):
        eventually(lambda: all(lane.caught_up for lane in self.step()))
        return sorted(self.ids)

    def problem(self):
        return eventually(lambda: self.step()[0].problem)


def test_every_partition_of_every_topic_is_read_and_none_is_caught_up_before_its_end(broker):
    first, second = broker.create_topic(3), broker.create_topic(2)
    broker.send(first, news(range(700)), partition=0)
    broker.send(first, news(range(700, 710)), partition=2)
    broker.send(second, news(range(710, 720)), partition=1)
    with Reading(kafka_source(broker.address, first, second)) as reading:
        assert not any(lane.caught_up or lane.ordered for lane in reading.step())
        assert reading.catch_up() == list(range(720))
        assert {name: lane.lag for name, lane in reading.lanes.items()} == {
            f"{topic}/{number}": 0 for topic, count in ((first, 3), (second, 2)) for number in range(count)
        }


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_messages_are_written_and_read(broker, codec):
    topic = broker.create_topic()
    with closing(Publisher(Cluster(broker.address, compression=codec), topic)) as publisher:
        publisher.publish([Message("key", json.dumps(item).encode()) for item in news(range(50))])
    with Reading(kafka_source(broker.address, topic)) as reading:
        assert reading.catch_up() == list(range(50))


def test_reading_resumes_from_the_stored_cursor_and_not_from_the_groups_offset(broker):
    topic = broker.create_topic()
    broker.send(topic, news(range(10)))
    with Reading(kafka_source(broker.address, topic, group=topic)) as first:
        first.catch_up()
        backed_up = dict(first.cursors)
        broker.send(topic, news(range(10, 15)))
        first.catch_up()
    assert broker.admin.list_group_offsets(topic)[topic][TopicPartition(topic, 0)].offset == 15
    with Reading(kafka_source(broker.address, topic, group=topic, cursors=backed_up)) as restored:
        assert restored.catch_up() == list(range(10, 15))


def test_no_offset_is_committed_before_its_articles_are_stored(broker):
    topic = broker.create_topic()
    broker.send(topic, news(range(10)))
    with closing(kafka_source(broker.address, topic, group=topic)) as source:
        earlier = source.poll(0.05)
        eventually(lambda: source.poll(0.05).batches)
        source.acknowledge(earlier)
    assert not any(offset.offset > 0 for offset in broker.admin.list_group_offsets(topic).get(topic, {}).values())


def test_two_stores_in_one_group_each_get_all_the_news_through_a_rebalance(broker):
    topic = broker.create_topic(4)
    with (
        Reading(kafka_source(broker.address, topic, group=topic)) as one,
        Reading(kafka_source(broker.address, topic, group=topic)) as other,
    ):
        one.catch_up()
        other.catch_up()
        with KafkaConsumer(topic, bootstrap_servers=broker.address, group_id=topic, session_timeout_ms=6000) as member:
            eventually(lambda: (member.poll(1000), member.assignment())[1])
            for partition in range(4):
                broker.send(topic, news([partition]), partition)
            assert one.catch_up() == [0, 1, 2, 3]
        assert other.catch_up() == [0, 1, 2, 3]


def test_a_malformed_message_is_a_reject_that_also_reaches_the_dead_letter_topic(broker):
    topic, dead = broker.create_topic(), broker.create_topic()
    broker.send(topic, [*news([0]), b"{not json", None, b"\xff\xfe\xfd", article(9, "2099-01-01"), *news([1])])
    relay = Relay(kafka_source(broker.address, topic), Publisher(Cluster(broker.address), dead), rejects_of)
    with Reading(relay) as reading:
        assert reading.catch_up() == [0, 1]
    assert [(reject.origin, reject.position) for reject in reading.rejects] == [
        (f"{topic}/0", f"offset {offset}") for offset in (1, 3, 4)
    ]
    assert "future" in reading.rejects[-1].reason
    letters = broker.read(dead, 3)
    assert letters[0].value == b"{not json"
    assert [dict(letter.headers)["reason"].decode() for letter in letters] == [r.reason for r in reading.rejects]


def test_a_missing_topic_is_named_and_read_once_it_exists(broker):
    present = broker.create_topic()
    broker.send(present, news([0]))
    with Reading(kafka_source(broker.address, present, f"{present}-2")) as reading:
        eventually(lambda: reading.step() and reading.ids)
        assert not reading.lanes[f"{present}-2"].caught_up
        assert f"has no topic {present}-2" in reading.lanes[f"{present}-2"].problem
        broker.send(broker.create_topic(name=f"{present}-2"), news([1]))
        assert reading.catch_up() == [0, 1]


@pytest.mark.parametrize("restart", [False, True])
def test_a_recreated_topic_is_read_from_its_beginning_even_if_it_has_outgrown_the_old_offset(broker, restart, caplog):
    topic = broker.create_topic()
    broker.send(topic, news(range(5)))
    with Reading(kafka_source(broker.address, topic)) as reading:
        reading.catch_up()
        broker.delete_topic(topic)
        broker.create_topic(2, topic)
        broker.send(topic, news(range(5, 20)))
        broker.send(topic, news([20]), partition=1)
        if restart:
            reading.source.close()
            reading.source = kafka_source(broker.address, topic, cursors=reading.cursors)
        assert reading.catch_up() == list(range(21))
    assert "recreated" in caplog.text


def test_expired_and_impossible_offsets_are_reported_and_reading_goes_on(caplog, monkeypatch):
    """Against librdkafka's broker, which keeps 5 MiB of a partition. Tansu cannot delete records."""
    from confluent_kafka import Producer

    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (node,) = host.list_topics(timeout=10).brokers.values()
    address = f"{node.host}:{node.port}"

    # kafka-python cannot read this broker's answer about its versions.
    monkeypatch.setattr(Cluster, "connect", partialmethod(Cluster.connect, api_version=(2, 3)))

    def send(numbers, padding=0):
        for item in news(numbers):
            host.produce("news", json.dumps(item) + " " * padding, partition=0)
            host.flush()

    send([0])
    with Reading(kafka_source(address, "news")) as first:
        first.catch_up()
    send(range(1, 13), padding=800_000)
    with Reading(kafka_source(address, "news", cursors=first.cursors)) as second:
        kept = second.catch_up()
    assert kept[0] > 1 and kept == list(range(kept[0], 13))
    assert [record.missed for record in caplog.records if "expired" in record.message] == [kept[0] - 1]

    ahead = {name: json.dumps(json.loads(value) | {"offset": 999}) for name, value in second.cursors.items()}
    with Reading(kafka_source(address, "news", cursors=ahead)) as third:
        assert third.catch_up() == kept
    assert "no longer in Kafka" in caplog.text


def test_an_outage_loses_nothing_repeats_nothing_and_leaks_nothing():
    def resources():
        return sum("kafka" in thread.name for thread in threading.enumerate()), len(os.listdir("/dev/fd"))  # noqa: PTH208

    with behind_gateway() as (broker, gateway):
        topic = broker.create_topic()
        broker.send(topic, news(range(600)))
        with Reading(kafka_source(broker.address, topic, timeout_s=0.5)) as reading:
            eventually(lambda: reading.step() and reading.ids)
            gateway.cut()
            assert "not available" in reading.problem()
            before = resources()
            for _ in range(3):
                assert not any(lane.caught_up or lane.ordered for lane in reading.step())
            eventually(lambda: all(now <= then for now, then in zip(resources(), before, strict=True)))
            gateway.mend()
            assert reading.catch_up() == list(range(600))
            assert not any(lane.problem for lane in reading.lanes.values())


def test_a_relay_holds_what_it_cannot_publish_until_the_broker_is_back(broker):
    topic, port = broker.create_topic(), free_port()
    broker.send(topic, [b"{not json", *news([0])])
    publisher = Publisher(Cluster(f"127.0.0.1:{port}", timeout_s=0.5), "dead")
    with Reading(Relay(kafka_source(broker.address, topic), publisher, rejects_of)) as reading:
        assert f"127.0.0.1:{port} is not available" in reading.problem()
        assert not reading.cursors
        with tansu(port=port) as address, Broker(address) as other:
            assert reading.catch_up() == [0]
            assert other.read("dead", 1)[0].value == b"{not json"


def test_a_publisher_that_loses_its_broker_says_so_and_recovers():
    with behind_gateway() as (broker, gateway):
        topic = broker.create_topic()
        with closing(Publisher(Cluster(broker.address, timeout_s=0.5), topic)) as publisher:
            publisher.publish([Message("key", b"before")])
            gateway.cut()
            with pytest.raises(KafkaUnavailable, match=topic):
                publisher.publish([Message("key", b"during")])
            gateway.mend()
            publisher.publish([Message("key", b"after")])
        assert [record.value for record in broker.read(topic, 2)] == [b"before", b"after"]


def test_an_archive_is_published_in_order_of_time_even_if_it_spills_to_disk(broker):
    topic, start = broker.create_topic(), datetime(2024, 3, 1, tzinfo=UTC)
    shuffled = [Article(str(n), start + timedelta(hours=n), f"Crue de la Loire, jour {n} ☔") for n in range(100)]
    shuffled.sort(key=lambda item: int(item.id) * 37 % 100)
    with closing(Publisher(Cluster(broker.address), topic)) as publisher:
        assert publish_in_order(shuffled, publisher, run_bytes=2000).articles == 100
    read = [Parser().parse_message(record.value, "", "")[0] for record in broker.read(topic, 100)]
    assert read == sorted(shuffled, key=lambda item: item.published_at)


def test_tls_with_a_client_certificate_and_sasl(tmp_path):
    with secured(tmp_path) as (broker, good):
        topic = broker.create_topic()
        broker.send(topic, news([0]))

        def reading(**changes):
            cluster = load_settings(kafka=broker.address, **good | changes).cluster()
            return Reading(KafkaSource(cluster, [topic], topic, Parser().parse_message, {}))

        with reading() as trusted:
            assert trusted.catch_up() == [0]
        with reading(kafka_ca_file=None, kafka_timeout="1s") as untrusted:
            assert "certificate verify failed" in untrusted.problem()
        with reading(kafka_password="not-the-password", kafka_timeout="1s") as refused:
            assert refused.problem().endswith("refused the user or password")


def test_a_scram_refusal_is_named():
    sasl = {"sasl_mechanism": "SCRAM-SHA-512", "username": "nobody", "password": "open-sesame", "timeout_s": 1}
    with tansu("--authentication") as address, Reading(kafka_source(address, "news", **sasl)) as reading:
        assert reading.problem().endswith("refused the user or password")
