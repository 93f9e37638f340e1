"""lpr-serve --site, in a process of its own."""

import json
import shutil
import time
from datetime import datetime

import pytest
from jinja2 import Environment
from paho.mqtt import client as paho
from servers import PASSWORD, Broker, Hook, HttpCamera, Relay, RtspCamera, full_disk, wait_for
from sites import Lane, RunningSite
from support import ROOT, event

from lpr import Listing, Watcher
from lpr.serve.site import home_assistant


def test_the_example_runs_with_no_camera_and_outlasts_a_kill(tmp_path):
    folder = shutil.copytree(ROOT / "examples/site", tmp_path / "site", ignore=lambda *_: ["data"])
    with RunningSite(folder / "site.toml") as site:
        wait_for(lambda: site.events("camera=exit"))
        events = site.events()
        lists = {each["text"]: each["listed"]["name"] for each in events if each["listed"]}
        assert lists == {"WXY1234": "residents", "QAB3426P": "residents", "JKL5678": "barred"}
        assert not any(each["match"] for each in events) and events[0]["visit"]["left"]
        assert site.get("/health")["status"] == "ok"
        site.kill()
        site.start()
        assert {each["id"] for each in events} <= {each["id"] for each in site.events()}
        assert site.fetch(f"/v1/events/{events[0]['id']}/picture")[1].startswith(b"\xff\xd8")
        assert site.stop() == 0


def test_a_full_disk_stops_no_barrier_and_loses_no_event(tmp_path):
    (tmp_path / "a.csv").write_text("plate\nWXY1234\n")
    with Lane() as lane, Relay() as relay:
        (tmp_path / "site.toml").write_text(
            f'cameras.gate.url = "{lane.url}"\nlists.a.file = "a.csv"\n'
            f'send = [{{ url = "{relay.url}", only = "match", method = "GET" }}]'
        )
        with RunningSite(tmp_path / "site.toml") as site:
            site.wait_until_up()
            with full_disk(site.process):
                lane.show("WXY 1234")
                wait_for(lambda: relay.calls and not site.get("/health")["disk"]["ok"])
                assert site.fetch("/health?strict")[0] == 503
            (stored,) = wait_for(site.events)
            site.wait_until_up()
            assert site.fetch(f"/v1/events/{stored['id']}/picture")[0] == 200
            assert len(relay.calls) == 1 and site.stop() == 0


def test_only_the_token_shows_events_and_nothing_shows_a_password(tmp_path):
    with HttpCamera() as camera, Hook() as hook:
        camera.flowing, hook.status = False, 503
        (tmp_path / "site.toml").write_text(
            f'cameras.gate.url = "{camera.snapshot_url.replace("//", "//admin:${SECRET}@")}"\n'
            f'send = [{{ url = "{hook.url}?key={PASSWORD}" }}]'
        )
        with RunningSite(tmp_path / "site.toml", SECRET=PASSWORD) as site:
            wait_for(lambda: site.get("/health")["receivers"]["send[1]"]["problem"])
            paths = "events events.csv events/x events/x/picture events/x/crop inside site"
            guarded = [
                f"/v1/{p}" for p in (*paths.split(), "corrections.zip", "cameras/gate/picture")
            ]
            assert {site.fetch(path, token="wrong")[0] for path in (*guarded, "/metrics")} == {401}
            assert site.fetch("/v1/events?plate=W1", "DELETE", "wrong")[0] == 401
            status, body = site.fetch("/health", token="")
            public = json.loads(body)
            assert (status, public["status"], b"127.0.0.1" in body) == (200, "degraded", False)
            assert public["cameras"]["gate"]["state"] == "down"
            assert public["receivers"] == {"send[1]": {"ok": False, "waiting": 1, "set_aside": 0}}
            metrics = site.fetch("/metrics")[1].decode()
            assert (
                'lpr_camera_ok{camera="gate"} 0.0' in metrics and "lpr_disk_free_bytes" in metrics
            )
            assert 'lpr_receiver_waiting{receiver="send[1]"} 1.0' in metrics
            shown = [site.fetch(path)[1] for path in (*guarded, "/health", "/metrics")]
            site.stop()
    shown += [path.read_bytes() for path in (tmp_path / "data").iterdir()]
    assert PASSWORD.encode() not in b"".join([*shown, "".join(site.log).encode()])
    assert "camera gate: down" in "".join(site.log)


def test_a_broker_learns_when_the_site_comes_dies_and_stops(tmp_path):
    held = {}
    with Broker(tmp_path) as broker, HttpCamera() as camera:
        camera.flowing = False
        (tmp_path / "site.toml").write_text(
            f'cameras.gate.url = "{camera.snapshot_url}"\nsend = [{{ url = "{broker.url}" }}]'
        )
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set("lpr", PASSWORD)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_message = lambda _c, _u, m: held.update({m.topic: m.payload.decode()})

        def says(state):
            wait_for(lambda: held.get("gate/plates/availability") == state)

        with RunningSite(tmp_path / "site.toml") as site:
            wait_for(lambda: broker.events)
            time.sleep(0.5)  # so that what follows is seen only if it was retained
            client.connect("127.0.0.1", broker.port)
            client.loop_start()
            says("online")
            wait_for(lambda: held.get("gate/plates/cameras/gate") == "down")
            configs = [json.loads(v) for k, v in held.items() if k.startswith("homeassistant/")]
            assert {each["availability_topic"] for each in configs} == {"gate/plates/availability"}
            assert len({each["unique_id"] for each in configs}) == 3
            site.kill()
            says("offline")
            site.start()
            says("online")
            site.stop()
            says("offline")
        client.disconnect()


@pytest.mark.parametrize(
    ("fields", "state", "kind"),
    [
        ({"expires_in": 9, "listed": Listing("a")}, "W1", "match"),
        ({"listed": Listing("a", deny=True)}, "W1", "denied"),
        ({"listed": Listing("a")}, "W1", "listed"),
        ({}, "W1", "unlisted"),
        ({"sure": False}, "W1", "unsure"),
        ({"camera": "another"}, "BEFORE", None),
    ],
)
def test_home_assistants_templates_pick_their_cameras_events(fields, state, kind):
    name = 'gate "A" }} {% 门'
    given = json.loads(json.dumps(event("W1", **{"camera": name} | fields), default=vars))
    sensor, vehicle, _ = (
        Environment()
        .from_string(json.loads(config).get("value_template", ""))
        .render(value_json=given, this={"state": "BEFORE"})
        for _, config in home_assistant.discovery("lpr/events", name)
    )
    assert (sensor, json.loads(vehicle or "{}").get("event_type")) == (state, kind)


def test_in_a_real_queue_the_listed_car_opens_only_from_the_front(tmp_path, real_data, reader):
    if not (clip := real_data.parent / "trouble/clips/queue.mp4").exists():
        pytest.skip("the clip of a real queue is not part of the project")
    with Watcher(clip, reader) as watcher:
        _, behind = (each.text for each in watcher)
    (tmp_path / "a.csv").write_text(f"plate\n{behind}\n")
    with RtspCamera(clip) as camera, Relay() as relay:
        (tmp_path / "site.toml").write_text(
            f'cameras.gate = {{ url = "{camera.url}", role = "entry" }}\nlists.a.file = "a.csv"\n'
            f'send = [{{ url = "{relay.url}", only = "match", method = "GET" }}]'
        )
        with RunningSite(tmp_path / "site.toml") as site:
            wait_for(lambda: relay.calls)
            wait_for(lambda: len(site.events(f"plate={behind}")) == 2)
            moved_up, waiting = site.events(f"plate={behind}")
    assert (waiting["match"], moved_up["match"], len(relay.calls)) == (False, True, 1)
    assert waiting["vehicle"] == moved_up["vehicle"]
    waited = datetime.fromisoformat(moved_up["time"]) - datetime.fromisoformat(waiting["time"])
    assert waited.total_seconds() > 8  # the car in front stands for 12
