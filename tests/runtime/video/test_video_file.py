"""Video files as recorders, phones and failing disks leave them."""

import csv
import os
import shutil
import subprocess

import cv2
import pytest
from footage import drive, write_clip
from servers import Reading, full_disk
from support import run

from lpr import SourceError
from lpr.runtime.cli.read import main
from lpr.runtime.video.sources import parse_source
from lpr.runtime.video.video_file import VideoFile

FRAMES = 60


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Noisy, so that its frames are of like size."""
    path, options = tmp_path_factory.mktemp("files") / "a.mp4", ("-vf", "noise=alls=20:allf=t")
    return write_clip(path, [[]] * FRAMES, size=(160, 96), options=options)


@pytest.fixture(scope="module")
def car(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("files") / "car.mp4", drive("WXY 1234", 6))


def remux(clip, path, options=""):
    command = ["ffmpeg", "-v", "error", "-i", clip, *options.split(), "-c:v", "copy"]
    subprocess.run(
        [*command, *["-movflags", "faststart"] * (path.suffix == ".mp4"), path], check=True
    )
    return path


def read(path):
    """The frames' positions, and the error if there is one."""
    positions = []
    try:
        positions.extend(frame.clock for frame in VideoFile(parse_source(path)))
    except SourceError as error:
        return positions, str(error)
    return positions, ""


@pytest.mark.parametrize("suffix", [".mkv", ".ts", ".mp4"])
@pytest.mark.parametrize("options", ["-f lavfi -i sine=d=12:r=8000", "-output_ts_offset 30"])
def test_longer_sound_or_a_late_start_is_no_truncation(clip, tmp_path, caplog, suffix, options):
    positions, error = read(remux(clip, tmp_path / f"a{suffix}", options))
    assert (len(positions), error, caplog.text) == (FRAMES, "", "")


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".avi"])
def test_a_file_that_is_cut_short_says_so(clip, tmp_path, suffix):
    path = remux(clip, tmp_path / f"a{suffix}")
    os.truncate(path, path.stat().st_size // 2)
    positions, error = read(path)
    assert len(positions) > FRAMES / 3 and "truncated or damaged at" in error


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_a_damaged_file_is_read_past_the_damage_which_is_reported(clip, tmp_path, caplog, suffix):
    path = remux(clip, tmp_path / f"a{suffix}")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(path.stat().st_size // 10))
    positions, error = read(path)
    assert FRAMES / 2 < len(positions) < FRAMES and positions[-1] > (5 if suffix == ".avi" else 5.8)
    assert "damaged" in (error if suffix == ".mp4" else caplog.text)


def test_a_name_that_is_not_utf_8_and_raw_streams_in_a_folder(car, tmp_path):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(car, folder / os.fsdecode(b"caf\xe9.mp4"))
    remux(car, folder / "raw.264", "-f h264")
    result = run(main, folder, "--format", "csv", "--annotate", tmp_path / "out")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert (result.exit_code, [row["text"] for row in rows]) == (0, ["WXY1234"] * 2)
    assert sorted(os.listdir(bytes(tmp_path / "out"))) == [b"caf\xe9.mp4", b"raw.mp4"]


def test_a_phones_rotation_is_applied(clip, tmp_path):
    data = bytearray(clip.read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    quarter_turn = (0, 1, 0, -1, 0)
    data[matrix : matrix + 20] = b"".join(
        (v << 16).to_bytes(4, "big", signed=True) for v in quarter_turn
    )
    (tmp_path / "phone.mp4").write_bytes(data)
    turned, plain = (next(iter(VideoFile(parse_source(p)))) for p in (tmp_path / "phone.mp4", clip))
    assert (turned.grey == cv2.rotate(plain.grey, cv2.ROTATE_90_CLOCKWISE)).all()
    assert turned.in_colour().shape == (160, 96, 3)


def test_a_video_annotated_onto_a_full_disk_is_counted_as_lost(car, tmp_path):
    with Reading(car, "--annotate", tmp_path) as reading, full_disk(reading.process, room=9000):
        assert reading.wait() == 1
    assert [line["text"] for line in reading.lines] == ["WXY1234"]
    assert reading.has_logged("is the disk full?") and not list(tmp_path.glob("*.mp4"))
