import json

from state.store import Store
from tests.delivery.events import close_window, event
from tests.delivery.receiver import PATIENCE_S, SECRET, TOKEN


def test_a_test_alert_reaches_each_endpoint_and_a_failure_is_named(foreshock, receive, tmp_path):
    good, bad, other = receive(), receive(then=404), receive()
    config = tmp_path / "foreshock.toml"
    config.write_text(f'[endpoints.good]\nurl = "{good.url}"\nkeywords = ["oil"]\n[endpoints.bad]\nurl = "{bad.url}"')
    result = foreshock("test-alert", "--config", config, check=False, env={"FORESHOCK_WEBHOOK_SECRET": SECRET})
    assert (result.returncode, result.stdout) == (1, "good: delivered\nbad: HTTP 404 Not Found\n")
    assert TOKEN not in result.stderr
    data = good.requests[0].verified()["data"]
    assert data["test"] and data.keys() == {*event().data, "test"}

    foreshock("test-alert", "--config", config, "--webhook", other.url)
    assert [len(receiver.requests) for receiver in (good, bad, other)] == [1, 1, 1]


def test_failures_are_listed_resent_and_discarded(foreshock, store, dispatch, receive, monkeypatch):
    receiver = receive(410)
    endpoints = {"desk": {"url": receiver.url}}
    dispatcher = dispatch(endpoints=endpoints)
    close_window(store, dispatcher, event("e1", label="Ferries \x1b[2J withdrawn"), event("e2"))
    assert dispatcher.drain(PATIENCE_S) == 2
    dispatcher.stop()
    store.close()
    monkeypatch.setenv("FORESHOCK_STATE", str(store.folder))

    listing = foreshock("failures").stdout
    assert "desk  e1" in listing and "410 Gone" in listing and "\x1b" not in listing
    assert "No endpoint has that name" in foreshock("resend", "--to", "dsek", check=False).stderr
    assert "Discarded 1" in foreshock("discard", "e2").stdout
    assert "Queued 1" in foreshock("resend").stdout
    (row,) = map(json.loads, foreshock("failures", "--json").stdout.splitlines())
    assert (row["id"], row["status"]) == ("e1", "pending")

    with Store(store.folder) as reopened:
        dispatcher = dispatch(endpoints=endpoints, store=reopened)
        assert dispatcher.drain(PATIENCE_S) == 0
        dispatcher.stop()
    assert receiver.ids == ["e1"]
