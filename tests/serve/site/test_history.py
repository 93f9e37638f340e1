"""The history through its routes, on a site whose cameras are never opened."""

import csv
import io
import shutil
import sqlite3
import time
import zipfile
from contextlib import ExitStack, closing
from datetime import datetime
from random import Random

import cv2
import numpy as np
import pytest
from servers import wait_for
from support import SAMPLE, event

from lpr import DataError, Listing
from lpr.dataset.loading import load_labels
from lpr.runtime.events.event import utc
from lpr.runtime.events.outbox_file import OutboxFile
from lpr.runtime.events.sinks import EventContext
from lpr.serve.app import create_app
from lpr.serve.site import history_file, records
from lpr.serve.site.site import Site
from lpr.serve.site.site_file import load_site

LANES = """
cameras.gate = { url = "rtsp://127.0.0.1:9/in", role = "entry" }
cameras.out = { url = "rtsp://127.0.0.1:9/out", role = "exit" }
cameras.yard = { url = "rtsp://127.0.0.1:9/yard" }
send = [{ url = "http://127.0.0.1:9/down" }]
"""
FRAME = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
PICTURES = EventContext(True, cv2.imread(str(SAMPLE)), FRAME)
DAY = 24 * 3600


class Box:
    def __init__(self, site, client):
        self.site, self.client, self.data = site, client, site.settings.data

    def add(self, text, ago=0, context=PICTURES, **fields):
        made = event(text, **{"time": utc(time.time() - ago)} | fields)
        self.site.watcher.deliveries.send(made, context)
        self.site.recorder.send(made, context)
        self.site.recorder.save()
        return made.id

    def events(self, query=""):
        return self.client.get(f"/v1/events?{query}").json["events"]

    def texts(self, query=""):
        return [each["text"] for each in self.events(query)]

    def inside(self):
        return {e["corrected"] or e["text"] for e in self.client.get("/v1/inside").json["events"]}

    def correct(self, event_id, text):
        return self.client.put(f"/v1/events/{event_id}/correction", json={"text": text})

    def stored_bytes(self):
        # Closing a file would drop this process's SQLite locks on it, which no test here relies on.
        return b"".join(path.read_bytes() for path in self.data.iterdir())

    def outbox(self):
        with closing(OutboxFile(next(self.data.glob("outbox-*.sqlite")), 1)) as file:
            return [entry.event()["text"] for entry in file.entries()]


@pytest.fixture
def start(tmp_path, reader):
    with ExitStack() as stack:

        def start(top=""):
            (tmp_path / "site.toml").write_text(top + LANES)
            site = stack.enter_context(Site(load_site(tmp_path / "site.toml"), reader))
            return Box(site, create_app(reader, None, 1, site).test_client())

        yield start


@pytest.fixture
def box(start):
    return start()


@pytest.fixture
def in_kuala_lumpur(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "MYT-8")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["JKL5678", "WB1010", "WXY1234"]),
        ("plate=xy+12", ["WXY1234"]),
        ("plate=w8-IOIO", ["WB1010"]),
        ("plate=W81010&exact=1", []),
        ("plate=b10&exact=1", ["WB1010"]),
        ("camera=out", ["WB1010"]),
        ("plate=&camera=&since=&until=", ["JKL5678", "WB1010", "WXY1234"]),
        ("since=2027-01-02", ["JKL5678", "WB1010"]),
        ("until=2027-01-02", ["WB1010", "WXY1234"]),
        ("since=2027-01-02T07:30&until=2027-01-02T07:30", ["WB1010"]),
        ("until=2027-01-02T07:30:00", ["WXY1234"]),
        ("since=2027-01-01T23:30:20Z&until=2027-01-02T07:30:20+08:00", ["WB1010"]),
        ("since=0001-01-01&until=9999-12-31&plate=W", ["WB1010", "WXY1234"]),
    ],
)
def test_search_is_by_part_of_a_plate_camera_and_local_time(box, in_kuala_lumpur, query, expected):
    box.add("WB1010", time="2027-01-01T23:30:20.000+00:00", camera="out")
    box.add("JKL5678", time="2027-01-02T16:00:00.000+00:00")
    box.add("WXY1234", time="2027-01-01T15:59:59.999+00:00")
    assert box.texts(query) == expected
    assert box.events("camera=out")[0]["local_time"] == "2027-01-02T07:30:20+08:00"


@pytest.mark.parametrize(
    ("request_line", "cause"),
    [
        ("GET ?since=yesterday", "since must be like 2027-01-31"),
        ("GET ?plate=W%25", "'%' is in no plate"),
        ("GET ?plat=W", "'plat' is no parameter"),
        ("GET ?limit=0", "from 1 to 1000"),
        ("GET ?cursor=x", "`next`"),
        ("DELETE ", "give plate="),
        ("DELETE ?plate=-", "give plate="),
        ("DELETE ?plate=W1&camera=out", "'camera' is no parameter"),
    ],
)
def test_a_wrong_request_is_refused_with_the_fix(box, request_line, cause):
    box.add("W1")
    method, query = request_line.split(" ")
    answer = box.client.open(f"/v1/events{query}", method=method)
    assert answer.status_code == 400 and cause in answer.json["error"] and box.texts() == ["W1"]


def test_pages_miss_and_repeat_nothing_while_events_come(box):
    moment, seen, cursor = utc(time.time() - 60), [], ""
    ids = [box.add(f"W{n}", time=moment) for n in range(7)]
    while cursor is not None:
        answer = box.client.get(f"/v1/events?limit=3&cursor={cursor}").json
        seen, cursor = seen + [each["id"] for each in answer["events"]], answer["next"]
        box.add("NEW1")
    assert seen == ids[::-1]


def test_an_event_has_its_frame_and_its_crop(box):
    event_id = box.add("W1")
    for kind, pixels in (("picture", FRAME), ("crop", PICTURES.crop)):
        answer = box.client.get(f"/v1/events/{event_id}/{kind}")
        decoded = cv2.imdecode(np.frombuffer(answer.data, np.uint8), cv2.IMREAD_COLOR)
        assert (answer.mimetype, decoded.shape) == ("image/jpeg", pixels.shape)
    assert box.client.get("/v1/events/other/picture").status_code == 404


def test_entries_pair_with_exits(box):
    box.add("W1", ago=9000)
    box.add("W1", ago=5400, camera="out")
    box.add("W1", ago=600)
    box.add("W1", ago=300, camera="yard")
    box.add("W2", ago=200, camera="out")
    box.add("W3", ago=50, camera="out")
    box.add("W3", ago=110)  # reported after its exit
    box.add("W4X", ago=20, sure=False, vehicle="same")
    box.add("W4", ago=10, vehicle="same")
    assert box.inside() == {"W1", "W4"}
    visits = [each["visit"] for each in box.events("plate=W1")]
    assert [v and (v["seconds"] // 60, bool(v["left"])) for v in visits] == [
        None,
        (10, False),
        (60, True),
        (60, True),
    ]
    assert box.events("plate=W2&exact=1")[0]["visit"] is None
    assert box.client.delete("/v1/inside?plate=w1").status_code == 200 and box.inside() == {"W4"}


def test_a_correction_keeps_the_original_and_pairs_again(box):
    box.add("WXY1234", ago=120)
    misread = box.add("WXY7734", camera="out", sure=False)
    corrected = box.correct(misread, "wxy 1234").json
    assert (corrected["text"], corrected["corrected"]) == ("WXY7734", "WXY1234")
    assert corrected["visit"]["seconds"] == 120 and not box.inside()
    assert box.texts("plate=7734") == ["WXY7734"] and len(box.texts("plate=1234")) == 2
    assert box.correct(misread, "<b>").status_code == 400
    assert box.client.delete(f"/v1/events/{misread}/correction").json["corrected"] is None
    assert box.inside() == {"WXY1234"}


def test_corrections_are_labels_for_training(box, tmp_path):
    box.add("LEFT1")
    box.correct(box.add("MAR2O2O"), "MAR2020")
    box.correct(box.add("SIGN1"), "")
    box.correct(box.add("WXY12", whole=False, sure=False), "WXY1234")
    zipfile.ZipFile(io.BytesIO(box.client.get("/v1/corrections.zip").data)).extractall(tmp_path)
    labels = load_labels(tmp_path / "corrections")
    assert [label.text for label in labels] == ["MAR2020", ""]
    assert labels[0].load().shape == PICTURES.crop.shape[:2]
    assert box.inside() == {"LEFT1", "MAR2020", "WXY1234"}


def test_the_export_has_every_event_and_runs_no_formula(box, in_kuala_lumpur):
    with box.site.history.writing() as db:
        for n in range(450):
            records.add(db, records.Record(vars(event(f"A{n}"))))
    listed = Listing("=cmd()", {"name": 'Tan, "陈"'})
    box.add("MAR2020", time="2999-01-01T16:00:00.000+00:00", listed=listed)
    text = box.client.get("/v1/events.csv").data.decode("utf-8-sig")
    first, *others = csv.DictReader(io.StringIO(text))
    assert [row["plate"] for row in others] == [f"A{n}" for n in reversed(range(450))]
    assert [first[name] for name in ("time", "plate", "list", "list_entry")] == [
        "2999-01-02 00:00:00",
        "'MAR2020",
        "'=cmd()",
        'name: Tan, "陈"',
    ]


def test_an_erased_plate_leaves_no_trace_in_any_file(box):
    rng, others = Random(1), 0
    own = EventContext(True, FRAME[::-1].copy(), FRAME[:, ::-1].copy())
    for visit in range(8):
        listed = Listing("residents", {"name": "Aminah"})
        box.add("JKL347", sure=False, vehicle=f"visit{visit}", context=own)
        last = box.add("JKL3479", vehicle=f"visit{visit}", listed=listed, context=own)
        for _ in range(5):
            box.add(f"JKL{rng.randrange(3000, 3400)}", context=EventContext(True))
            others += 1
    box.add("AJKL3478", context=EventContext(True), camera="yard")
    sample = box.client.get(f"/v1/events/{last}/picture").data[2000:2040]
    assert sample in box.stored_bytes() or sample[:20] in box.stored_bytes()
    assert box.client.delete("/v1/events?plate=JKL34").json["erased"] == 0
    assert box.client.delete("/v1/events?plate=jkl+3479").json["erased"] == 16
    assert len(box.texts("limit=999")) == len(box.outbox()) == others + 1
    stored = box.stored_bytes()
    assert not [t for t in (b"JKL3479", b"Aminah", sample[:20], sample[20:]) if t in stored]


def test_erasing_reaches_the_copies_that_sqlite_leaves_when_it_moves_rows(box):
    rng, plates = Random(1), [f"W{n}X" for n in range(1000, 2000)]
    with box.site.history.writing() as db:
        for n in range(2000):
            made = event(rng.choice(plates), time=utc(1.7e9 + n), id=str(n), vehicle=str(n))
            records.add(db, records.Record(vars(made), "entry"))
        for plate in (gone := rng.sample(plates, 300)):
            records.erase(db, plate)
    box.site.history.compact()
    stored = box.site.history.path.read_bytes()
    left = [plate for plate in gone if plate.encode() in stored]
    if not left:
        pytest.skip("this SQLite has left no fragment to erase")
    box.client.delete(f"/v1/events?plate={left[0]}")
    assert left[0].encode() not in box.stored_bytes()


def test_old_events_go_from_the_history_and_the_outboxes(start):
    box = start("keep_days = 2")
    for text, ago in (("OLD1", 3 * DAY), ("NEW1", DAY)):
        box.add(text, ago)
    box.site.retention.sweep()
    assert box.texts() == box.outbox() == ["NEW1"] and box.inside() == {"NEW1"}
    assert b"OLD1" not in box.stored_bytes()
    assert box.site.losses == {"undelivered events past keep_days or keep_gb": 1}


def test_the_folder_keeps_to_its_size_by_dropping_the_oldest(start):
    box = start("keep_gb = 0.001")
    for n in range(100):
        box.add(f"A{n}", crop="x" * 10_000)
    box.site.retention.sweep()
    assert 800_000 < len(box.stored_bytes()) <= 1_000_000
    for kept in (box.texts("limit=100")[::-1], box.outbox()):
        assert 10 < len(kept) < 60 and kept == [f"A{n}" for n in range(100)][-len(kept) :]


def test_events_wait_in_memory_while_the_history_is_locked(start, monkeypatch):
    monkeypatch.setattr(history_file, "_LOCK_WAIT", 0.01)
    box = start()
    with closing(sqlite3.connect(box.site.history.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        box.site.recorder.send(event("W1"), PICTURES)
        wait_for(lambda: not box.client.get("/health").json["disk"]["ok"])
        assert box.client.delete("/v1/events?plate=W1").status_code == 503
    wait_for(lambda: box.texts() == ["W1"] and box.client.get("/health").json["disk"]["ok"])


def test_a_deleted_history_begins_again(box):
    box.add("W1")
    box.site.history.path.unlink()
    box.add("W2")
    assert box.texts() == ["W2"]
    shutil.rmtree(box.data)
    assert "No such file" in box.client.get("/health").json["disk"]["problem"]
    box.add("W3")
    assert box.texts() == ["W3"] and box.client.get("/health").json["disk"]["ok"]


@pytest.mark.parametrize("where", ["header", "events"])
def test_a_damaged_history_is_kept_and_what_can_be_read_is_copied(start, where):
    with (box := start()).site:
        ids = [box.add(f"A{n}") for n in range(60)]
        box.correct(ids[0], "B1")
    data = bytearray((path := box.site.history.path).read_bytes())
    page = 0 if where == "header" else data.index(b'"text":"A30"') // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    path.write_bytes(data)
    box = start()
    box.client.get("/v1/events?limit=100")
    box.add("NEW1")
    box.site.retention.sweep()
    kept = box.texts("limit=100")
    assert box.site.losses["damaged histories"] == len([*box.data.glob("*.damaged-*[0-9]")]) == 1
    if where == "header":
        assert kept == ["NEW1"]
    else:
        assert len(kept) > 50 and {"NEW1", "A0", "A59"} <= set(kept)
        assert box.texts("plate=B1") == ["A0"]
        assert box.client.get(f"/v1/events/{ids[-1]}/picture").status_code == 200


def test_a_second_site_and_a_newer_format_are_refused(start):
    with (box := start()).site, pytest.raises(DataError, match=r"data: .* in use by another site"):
        start()
    with closing(sqlite3.connect(box.site.history.path)) as db:
        db.execute(f"PRAGMA user_version = {history_file.FORMAT_VERSION + 1}")
    with pytest.raises(DataError, match="from a newer lpr-edge"):
        start()


def test_a_files_event_takes_the_time_of_its_reading(box):
    box.add("W1", time=None, position=2.5)
    (stored,) = box.events()
    assert abs(datetime.fromisoformat(stored["time"]).timestamp() - time.time()) < 60
