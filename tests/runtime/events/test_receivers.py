"""Filters, templates and barriers."""

import json
import time
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from servers import Hook, Relay, free_port, wait_for
from support import event

from lpr import CameraEvent, DeliverySettings, Listing, ReceiverSettings, SourceError
from lpr.runtime.events.deliveries import Deliveries
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.faults import Losses

NAME = 'Tan", "open": true & <b>{text}\r\n\\ 陈'
NAMED = Listing("residents", {"name": NAME})


@pytest.fixture
def send(tmp_path):
    made = []

    def start(receivers, *events):
        made.append(Deliveries(receivers, tmp_path, DeliverySettings(), Losses()))
        made[-1].start()
        for each in events:
            made[-1].send(each, EventContext(live=True))
        return made[-1]

    yield start
    for each in made:
        each.close()


def drain(deliveries):
    wait_for(lambda: not any(status.waiting for status in deliveries.statuses()))


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, {"MATCH1", "MATCH2", "BARRED1", "OTHER1", None}),
        ({"cameras": ("exit",)}, {"MATCH2"}),
        ({"only": "match"}, {"MATCH1", "MATCH2"}),
        ({"only": "match", "cameras": ("gate",)}, {"MATCH1"}),
        ({"only": "denied"}, {"BARRED1"}),
    ],
)
def test_a_receiver_gets_what_its_filters_choose(send, filters, expected):
    events = [event("MATCH1", 9), event("MATCH2", 9, camera="exit"), event("OTHER1")]
    events += [event("BARRED1", listed=Listing("barred", deny=True))]
    events += [CameraEvent(type="camera_down", camera="gate", time="")]
    with Hook() as hook:
        drain(send([ReceiverSettings(url=hook.url, **filters)], *events))
    assert {each.get("text") for each in hook.events} == expected


@pytest.mark.parametrize(
    ("body", "name_in"),
    [
        ('{"who": "{listed.columns.name}"}', lambda body: json.loads(body)["who"]),
        ('{"who": {listed.columns.Name}}', lambda body: json.loads(body)["who"]),
        ("who={listed.columns.name}&a=1", lambda body: parse_qs(body)["who"][0]),
        ("<a>{listed.columns.name}</a>", lambda body: ElementTree.fromstring(body).text),
    ],
)
def test_a_name_stays_text_in_a_body_and_a_url(send, body, name_in):
    with Relay() as relay:
        url = relay.url + "/{text}?who={listed.columns.name}"
        given = ReceiverSettings(url=url, method="put", body=body, headers={"X-Key": "k"})
        drain(send([given], event("W1", listed=NAMED)))
    (call,) = relay.calls
    assert name_in(call.body).splitlines() == NAME.splitlines()
    assert parse_qs(urlsplit(call.path).query) == {"who": [NAME]}
    assert (call.method, call.path[:9], call.headers["X-Key"]) == ("PUT", "/open/W1?", "k")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{plate}", "the plate is {text}"),
        ("{{ text }}", "double braces"),
        ('{"a": "{text}",}', "not valid JSON"),
    ],
)
def test_a_wrong_template_is_refused_at_the_start(send, body, cause):
    with pytest.raises(SourceError, match=cause):
        send([ReceiverSettings(url="http://127.0.0.1/", body=body)])


def test_a_relay_that_comes_back_is_sent_no_late_match(send):
    url = f"http://127.0.0.1:{(port := free_port())}/open?car={{text}}"
    deliveries = send([ReceiverSettings(url=url, only="match", method="GET")], event("LATE1", 0.3))
    wait_for(lambda: deliveries.statuses()[0].problem)
    time.sleep(0.3)
    with Relay(port) as relay:
        deliveries.send(event("FRESH1", 9), EventContext(live=True))
        drain(deliveries)
        wait_for(lambda: not deliveries.statuses()[0].problem)
    assert [(call.method, call.path, call.body) for call in relay.calls] == [
        ("GET", "/open?car=FRESH1", "")
    ]


def test_two_channels_at_one_url_each_get_their_own(send):
    with Relay() as relay:
        channels = [ReceiverSettings(url=relay.url, cameras=(n,), body=n) for n in ("in", "out")]
        drain(send(channels, event("W1", camera="out"), event("W2", camera="in")))
    assert sorted(call.body for call in relay.calls) == ["in", "out"]
