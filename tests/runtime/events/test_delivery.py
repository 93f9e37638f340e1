import base64
import http.client
import socket
import threading
import time

import pytest
from servers import PASSWORD, Broker, Hook, wait_for
from support import event, run

from lpr import DeliverySettings, SourceError
from lpr.runtime.cli.outbox import main as outbox_command
from lpr.runtime.events.delivery import Delivery, open_receiver
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.faults import Losses

LIVE = EventContext(live=True)


def texts(events):
    return [e["text"] for e in events]


def finish(delivery):
    delivery.finish()
    wait_for(lambda: not delivery.is_busy)
    delivery.close()


@pytest.fixture
def losses():
    return Losses()


@pytest.fixture
def worker(tmp_path, losses):
    made = []

    def start(url, *events, **changes):
        """No match goes out of turn unless a test asks for that, however busy the machine."""
        quick = {"first_retry": 0.05, "longest_retry": 0.2, "overtake_seconds": 60}
        made.append(Delivery(url, tmp_path, DeliverySettings(**quick | changes), losses))
        for each in events:
            made[-1].send(each, LIVE)
        made[-1].start()
        return made[-1]

    yield start
    for each in made:
        each.close()


@pytest.mark.parametrize("status", [503, 302, 404, 401, 408, 429, 500])
def test_a_webhook_that_refuses_gets_everything_later_in_order(worker, caplog, status):
    with Hook() as hook:
        hook.status, sender = status, worker(hook.url, patience=100)
        for i in range(20):
            sender.send(event(f"A{i}"), LIVE)
        wait_for(lambda: f"answered {status}" in caplog.text)
        hook.status = 200
        wait_for(lambda: len(hook.events) == 20)
    assert [e["text"] for e in hook.events] == [f"A{i}" for i in range(20)]
    assert (
        base64.b64decode(hook.headers[0]["Authorization"].split()[1]).decode() == f"lpr:{PASSWORD}"
    )
    assert PASSWORD not in caplog.text


def test_a_match_that_is_late_is_no_match(worker):
    events = [event("FRESH1", 9), event("STALE1", -1), event("CLOCKBACK1", 3600), event("OTHER1")]
    expected = [(True, False), (False, True), (False, True), (False, False)]
    assert [(e.as_of_now().match, e.as_of_now().late) for e in events] == expected
    with Hook() as hook:
        sender = worker(hook.url)
        for each in events:
            sender.send(each, LIVE)
        finish(sender)
    assert [(e["match"], e["late"]) for e in hook.events] == expected


def test_a_match_expires_while_the_broker_is_down(worker, tmp_path, caplog):
    with Broker(tmp_path) as broker:
        sender = worker(broker.url)
        sender.send(event("A1", 9), LIVE)
        wait_for(lambda: broker.events)
        time.sleep(0.3)  # for the broker to save the subscription
        broker.kill()
        sender.send(event("A2", 0.5), LIVE)
        sender.send(event("A3"), LIVE)
        time.sleep(0.6)
        broker.start()
        wait_for(lambda: broker.events[-1]["text"] == "A3")
    seen = {e["text"]: (e["match"], e["late"]) for e in broker.events}
    assert list(seen.items()) == [
        ("A1", (True, False)),
        ("A2", (False, True)),
        ("A3", (False, False)),
    ]
    assert "events wait" in caplog.text and PASSWORD not in caplog.text


def test_events_outlive_a_wrong_password(worker, tmp_path, caplog):
    with Broker(tmp_path) as broker:
        refused = worker(broker.url.replace(PASSWORD, "wrong-secret"))
        refused.send(event("A1"), LIVE)
        finish(refused)
        assert "1 events for mqtt://127.0.0.1" in caplog.text and "secret" not in caplog.text
        worker(broker.url)
        assert wait_for(lambda: broker.events)[0]["text"] == "A1"


@pytest.mark.parametrize(
    "url",
    [
        "ftp://a:secret@h.test",
        "mqtt://a:secret/x@h.test",
        "http://a:secret",
        "mqtt://a:secret@h.test/x/+",
    ],
)
def test_a_bad_url_is_refused_without_quoting_it(url):
    with pytest.raises(SourceError) as caught:
        open_receiver(url, DeliverySettings())
    assert "secret" not in str(caught.value) and not caught.value.__cause__


@pytest.mark.parametrize("status", [400, 403, 413, 422])
def test_a_refused_event_is_set_aside_and_can_be_sent_again(
    worker, tmp_path, losses, caplog, status
):
    with Hook() as hook:
        hook.statuses["A1"] = status
        finish(worker(hook.url, event("A1"), event("A2")))
        assert list(losses.counts().values()) == [1] and f"answered {status}" in caplog.text
        hook.statuses.clear()
        worker(hook.url, event("A3"))
        wait_for(lambda: len(hook.events) == 2)
        assert texts(hook.requests) == ["A1", "A2", "A3"]
        listing = run(outbox_command, "--outbox", tmp_path).stdout
        assert f"| 1      | set aside, since it answered {status}" in listing
        assert (
            "1 events are put back" in run(outbox_command, "--outbox", tmp_path, "--resend").stderr
        )
        wait_for(lambda: texts(hook.events) == ["A2", "A3", "A1"])


@pytest.mark.parametrize("status", [500, 404])
def test_events_that_keep_failing_block_no_other_and_are_still_tried(worker, losses, status):
    with Hook() as hook:
        hook.statuses = dict.fromkeys(["A1", "A2", "A4"], status)
        sender = worker(hook.url, *map(event, ["A1", "A2", "A3", "A4", "A5"]))
        wait_for(lambda: texts(hook.events) == ["A3", "A5"])
        sender.send(event("A6"), LIVE)
        for text in ("A6", "A4", "A1", "A2"):
            hook.statuses.pop(text, None)
            wait_for(lambda text=text: texts(hook.events)[-1] == text)
    assert len(hook.events) == 6 and not losses.counts()


def test_a_fresh_match_passes_a_backlog_and_a_request_that_hangs(worker):
    with Hook() as hook:
        hook.answering.clear()
        sender = worker(hook.url, *(event(f"A{i}") for i in range(30)), overtake_seconds=0.1)
        wait_for(lambda: hook.requests)
        sender.send(event("RESIDENT1", 10), LIVE)
        wait_for(lambda: len(hook.requests) == 2)
        assert (hook.requests[1]["text"], hook.requests[1]["match"]) == ("RESIDENT1", True)
        hook.answering.set()
        finish(sender)
    assert sorted(texts(hook.events)) == sorted(["RESIDENT1", *(f"A{i}" for i in range(30))])


def test_an_answer_may_take_longer_than_a_connection(worker):
    with Hook() as hook:
        hook.delay = 1.2
        finish(worker(hook.url, event("A1"), connect_seconds=1))
    assert texts(hook.requests) == texts(hook.events) == ["A1"]


def test_a_trickled_answer_times_out_and_is_retried(worker, caplog):
    with Hook() as hook:
        hook.trickling = True
        worker(hook.url, event("A1"), timeout=0.5)
        wait_for(lambda: "no answer within 0.5 s" in caplog.text)
        hook.trickling = False
        assert wait_for(lambda: hook.events)[0]["text"] == "A1"


def test_an_ipv6_host_needs_no_port(worker, monkeypatch):
    try:
        hook = Hook("::1")
    except OSError:
        pytest.skip("this machine has no IPv6")
    monkeypatch.setattr(http.client.HTTPConnection, "default_port", hook.port)
    with hook:
        finish(worker("http://[::1]/hook", event("A1")))
    assert texts(hook.events) == ["A1"]


@pytest.mark.parametrize("damage", [b"WXY1284", b"WXY\xff234", b'WXY"234'])
def test_a_damaged_event_is_set_aside_and_never_sent(worker, tmp_path, losses, damage):
    with Hook() as hook:
        hook.status = 503
        finish(worker(hook.url, event("WXY1234"), event("A2")))
        (path,) = tmp_path.glob("*.sqlite")
        path.write_bytes(path.read_bytes().replace(b"WXY1234", damage))
        hook.status = 200
        finish(worker(hook.url))
    assert texts(hook.events) == ["A2"] and list(losses.counts().values()) == [1]
    assert "since it is damaged" in run(outbox_command, "--outbox", tmp_path).stdout


def test_two_owners_of_one_folder_post_nothing_twice(worker):
    with Hook() as hook:
        hook.status = 503
        both = [worker(hook.url, *(event(f"{k}{i}") for i in range(10))) for k in "AB"]
        hook.status = 200
        for sender in both:
            finish(sender)
    assert len(hook.events) == len(set(texts(hook.events))) == 20


def test_an_event_on_a_denied_topic_is_kept_until_it_is_allowed(worker, tmp_path, caplog):
    with Broker(tmp_path, "allow_zero_length_clientid false") as broker:
        broker.allow("read")
        worker(broker.url, event("A1"))
        wait_for(lambda: "Not authorized" in caplog.text)
        broker.allow("readwrite")
        assert texts(wait_for(lambda: broker.events)) == ["A1"]


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_an_event_too_large_for_the_broker_blocks_no_other(worker, tmp_path, limit):
    with Broker(tmp_path, f"{limit} 2000") as broker:
        finish(worker(broker.url, event("A1", crop="x" * 3000), event("A2")))
        assert texts(wait_for(lambda: broker.events)) == ["A2"]
    assert "| 1 " in run(outbox_command, "--outbox", tmp_path).stdout


def test_a_broker_without_mqtt_5_is_sent_3_1_1(worker):
    """Mosquitto cannot be made to refuse version 5, so this one speaks only enough of 3.1.1."""
    published = []

    def serve(server):
        while not published:
            with server.accept()[0] as link:
                if b"MQTT\x04" not in link.recv(4096):
                    link.sendall(b"\x20\x02\x00\x01")
                    continue
                link.sendall(b"\x20\x02\x00\x00")
                published.append(link.recv(4096))
                link.sendall(b"\x40\x02" + published[0].partition(b"lpr/events")[2][:2])
                link.recv(4096)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        finish(worker(f"mqtt://127.0.0.1:{server.getsockname()[1]}", event("A1")))
    assert b'"text": "A1"' in published[0]
