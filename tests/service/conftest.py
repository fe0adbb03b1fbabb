import pytest

from tests.delivery.receiver import Receiver
from tests.service.brokers import any_broker


@pytest.fixture(scope="session")
def broker():
    with any_broker() as broker:
        yield broker


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
