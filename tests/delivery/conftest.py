from contextlib import ExitStack

import pytest

from monitor.delivery import Dispatcher, courier, dispatcher, schedule
from monitor.settings import load_settings
from state.store import Store
from tests.delivery.receiver import SECRET, Receiver


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state") as store:
        yield store


@pytest.fixture
def receive():
    with ExitStack() as stack:
        yield lambda *answers, **options: stack.enter_context(Receiver(*answers, **options))


@pytest.fixture
def dispatch(store, monkeypatch):
    """Start a dispatcher whose waits are a small part of the real ones."""
    monkeypatch.setattr(schedule, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(courier, "POLL_S", 0.1)
    monkeypatch.setattr(dispatcher, "STOP_GRACE_S", 0.2)
    with ExitStack() as stack:

        def start(*receivers, each_alert=True, extra=None, started=True, store=store, **settings):
            settings = {"webhook": [receiver.url for receiver in receivers], "webhook_secret": SECRET} | settings
            made = Dispatcher(store, load_settings(**settings), each_alert=each_alert, extra=extra or {})
            stack.callback(made.stop)
            if started:
                made.start()
            return made

        yield start
