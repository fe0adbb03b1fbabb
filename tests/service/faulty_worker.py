"""`foreshock`, with a worker whose second batch is half written when it hangs or raises, as its first argument says."""

import logging
import sys
import threading

from connectors.kafka import group
from connectors.kafka.producer import Publisher
from monitor.cli import main

fault, publish, batches = sys.argv.pop(1), Publisher.publish, []


def publish_half_of_the_second(publisher, messages):
    batches.append(messages)
    if len(batches) != 2:
        return publish(publisher, messages)
    publish(publisher, messages[: len(messages) // 2])
    logging.getLogger("monitor").warning("Half of a batch is written")
    if fault == "hang":
        threading.Event().wait()
    raise RuntimeError("A planted fault")


group.BATCH_RECORDS = 16
Publisher.publish = publish_half_of_the_second
main()
