import json
import re
from urllib.parse import unquote, urlsplit

import pytest
from support import ROOT, run

from lpr import CameraSettings, DataError, TrackerSettings
from lpr.serve.cli import main
from lpr.serve.site.site_file import load_site

SECRET = "p@ss/w#rd%41 é"
GATE = '[cameras.gate]\nurl = "rtsp://admin:${PASSWORD}@127.0.0.1:9/cam"\n'
SEND = GATE + '[[send]]\nurl = "http://lpr:${PASSWORD}@127.0.0.1:9/open"\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)

    def write(text):
        (tmp_path / "site.toml").write_text(text)
        return tmp_path / "site.toml"

    return write


def test_only_a_cameras_url_is_needed(write, tmp_path):
    site = load_site(write("\ufeff" + GATE.replace("\n", "\r\n")))
    assert (site.data, site.keep_days, site.keep_gb) == (tmp_path / "data", 30, 5)
    assert [source.name for source in site.sources] == ["gate"]


def test_each_camera_has_its_own_settings(write):
    own = "zone = [[0, 0], [1, 0], [1, 1]]\nrotate = 90\nmirror = true\n"
    own += "fps = 5\nforget = 3\nsure_at = 0.95\n"
    gate, other = load_site(write(GATE + own + "[cameras.b]\nurl = 0")).cameras.values()
    tracker, zone = TrackerSettings(forget=3, sure_at=0.95), ((0, 0), (1, 0), (1, 1))
    assert gate == CameraSettings(zone=zone, rotate=90, mirror=True, fps=5, tracker=tracker)
    assert other == CameraSettings()


def test_a_lane_is_looked_at_at_a_fixed_rate_unless_it_gives_its_own(write):
    lane = GATE + 'role = "entry"\n'
    rates = [load_site(write(text)).cameras["gate"].fps for text in (lane, lane + "fps = 25")]
    assert rates == [10, 25]


def test_paths_are_relative_to_the_file(write, tmp_path):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "own.json").write_text(json.dumps({"formats": [{"pattern": "[A-Z][0-9]"}]}))
    text = 'region = "my, own.json"\ncameras.a.url = "a.mp4"\nlists.b.file = "b.csv"'
    site = load_site(write(text))
    assert site.region == f"my,{tmp_path}/own.json"
    assert (site.sources[0].address, site.lists["b"].file) == (
        f"{tmp_path}/a.mp4",
        f"{tmp_path}/b.csv",
    )


def test_a_password_from_the_environment_may_have_any_character(write, monkeypatch):
    monkeypatch.setenv("WHOLE", whole := "rtsp://a:b%40c@127.0.0.1:9/x?y=1")
    monkeypatch.setenv("HOST", "127.0.0.1:9")
    text = SEND + 'headers = { X-Key = "at ${HOST}" }\n[cameras.b]\nurl = "${WHOLE}"\n'
    site = load_site(write(text + '[cameras.c]\nurl = "http://${HOST}/?p=${PASSWORD}"'))
    first, second, third = (source.address for source in site.sources)
    assert (
        unquote(urlsplit(first).password) == unquote(urlsplit(site.send[0].url).password) == SECRET
    )
    assert (second, unquote(third)) == (whole, f"http://127.0.0.1:9/?p={SECRET}")
    assert site.send[0].headers == {"X-Key": "at 127.0.0.1:9"} and "w#rd" not in repr(site)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"cameras: there is none; add \[cameras.gate\]"),
        ("[cameras.gate]\nurl = rtsp://a:secret@b", r'line 2.*text goes in "quotes"'),
        ("[cameras.gate]\nrole = 'entry'", "cameras.gate.url: it is missing; add url ="),
        ("[cameras]\nurl = 'rtsp://a:secret@b'", r"cameras: begin each with .* \[cameras.gate\]"),
        ("[camera.gate]\nurl = 'x'", r"camera: no such key; did you mean cameras\?"),
        ("cameras.gate.url = 'a:secret@b/c'", "cameras.gate.url: .*rtsp://"),
        ("cameras.gate.url = 'lost.mp4'", "cameras.gate.url: .* no video file in"),
        ("cameras.gate.url = '${UNSET}'", "cameras.gate.url: UNSET is not set"),
        (GATE + "keep_days = 3", "cameras.gate.keep_days: it belongs at the top"),
        (GATE + "Rotate = 90", r"cameras.gate.Rotate: .* did you mean rotate\?"),
        (GATE + "rotate = 45", "cameras.gate: rotate must be 0, 90"),
        (GATE + "mirror = 'yes'", "cameras.gate.mirror: write it like mirror = true"),
        (GATE + "zone = [0, 0, 1, 1]", r"cameras.gate.zone: write it like zone = \[\[0.2"),
        (GATE + "zone = [[0, 0], [640, 0], [9, 9]]", "cameras.gate: zone .* not in pixels"),
        (GATE + "sure_at = 90", "cameras.gate: sure_at must be from 0 to 1"),
        (GATE + "fps = nan", "cameras.gate: fps must be from"),
        ("keep_days = 0\n" + GATE, "toml: keep_days must be above 0"),
        ("keep_gb = '5 GB'\n" + GATE, "keep_gb: write it like keep_gb = 5"),
        ("region = 'malaysia'\n" + GATE, "region: unknown region 'malaysia'"),
        (GATE + "[send]\nurl = 'http://a'", r"send: begin each with a line like \[\[send\]\]"),
        (SEND + "cameras = ['gaet']", r"send\[1\].cameras: 'gaet' is none of gate"),
        (SEND + "cameras = 'gate'", r'send\[1\].cameras: write it like cameras = \["gate"\]'),
        (SEND + "only = 'matches'", r'send\[1\]: only must be "match" or "denied"'),
        (SEND + "body = '{plate}'", r"send\[1\]: body has {plate}"),
        (SEND + "[[send]]\nurl = 'ftp://a:secret@b'", r"send\[2\]: .* must begin with http://"),
    ],
)
def test_a_mistake_names_its_key_and_the_fix(write, text, cause):
    with pytest.raises(DataError, match=cause) as raised:
        load_site(write(text))
    assert not re.search("secret|w(#|%23)rd", str(raised.value))


def test_all_mistakes_are_reported_at_once(write):
    with pytest.raises(DataError) as raised:
        load_site(write("keep = 1\n" + GATE + "rol = 1\nrotate = 1\n[lists.a]\ndeny = true"))
    keys = [line.split(": ")[1] for line in str(raised.value).splitlines()]
    assert keys == ["keep", "cameras.gate.rol", "cameras.gate", "lists.a.file"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GATE + "[lists.a]\nfile = 'lost.csv'", "lists.a.file: .*lost.csv: No such file"),
        ("data = 'site.toml'\n" + GATE, "data: .* choose a folder that can be written"),
    ],
)
def test_the_command_refuses_a_wrong_list_or_folder(write, text, cause):
    result = run(main, "--site", write(text), "--port", 0)
    assert result.exit_code == 1 and re.search(cause, result.output)


def test_the_manuals_site_file_is_right(write, monkeypatch):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs/site.md").read_text(), re.DOTALL)[1]
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, SECRET)
    site = load_site(write(text))
    assert [camera.role for camera in site.cameras.values()] == ["entry", "exit"]
    assert site.send[0].only == "match"
