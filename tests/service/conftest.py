import pytest

from tests.delivery.receiver import Receiver
from tests.service.brokers import any_broker
from tests.service.daemons import contents


@pytest.fixture(scope="session")
def broker():
    with any_broker() as broker:
        yield broker


@pytest.fixture(scope="session")
def replayed(foreshock, demo_file, tmp_path_factory):
    state = tmp_path_factory.mktemp("replayed")
    foreshock("replay", demo_file, "--state", state, "--window", "1d")
    return contents(state)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
