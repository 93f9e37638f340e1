"""Readers in other processes."""

import json
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from servers import Reading, wait_for
from support import ROOT, SAMPLE, SAMPLES, STREET

from lpr import BackendError, PlateReader
from lpr.runtime import parallel
from lpr.runtime.parallel import Workers, map_in_order


@pytest.fixture
def forked(monkeypatch):
    """Pytest has threads, and a spawned process could not import this file's functions."""
    monkeypatch.setattr(parallel, "_context", lambda _: multiprocessing.get_context("fork"))


def read_number(reader, number):
    if number == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return 10 // number, os.getpid(), reader.read_plate(SAMPLE).text


def count_until_stopped(_reader, name, is_stopped):
    yield f"{name} began"
    wait_for(is_stopped)
    yield f"{name} ended"


def test_a_pickle_keeps_the_settings_and_a_region_whose_file_has_gone(tmp_path):
    (region := tmp_path / "own.json").write_text('{"formats": [{"pattern": "WXYI[0-9]{3}"}]}')
    reader = PlateReader(region=region).with_settings(max_plates=1)
    data = pickle.dumps(reader)
    region.unlink()
    copy = pickle.loads(data)
    assert len(data) < 100_000 and copy.pipeline.decoder.grammar.accepts("WXYI234")
    assert copy.read(STREET) == reader.read(STREET) and len(copy.read(STREET)) == 1


def test_results_come_in_order_from_several_processes(reader, forked):
    results, workers, texts = zip(*map_in_order(read_number, range(1, 200), reader, 3), strict=True)
    assert results == tuple(10 // n for n in range(1, 200)) and set(texts) == {"WXY1234"}
    assert len(set(workers) - {os.getpid()}) == 3 and not multiprocessing.active_children()


@pytest.mark.parametrize(("bad", "error"), [(0, ZeroDivisionError), ("die", BackendError)])
def test_a_workers_failure_is_raised_and_no_process_is_left(reader, forked, bad, error):
    with pytest.raises(error):
        list(map_in_order(read_number, [1, 2, bad, 4], reader, 2))
    assert not multiprocessing.active_children()


def test_stopping_ends_what_was_begun_and_begins_no_more(reader, forked):
    stopping, heard = threading.Event(), []
    with closing(Workers(reader, 2)) as workers:
        for _, news in workers.stream(count_until_stopped, "abc", stopping.is_set):
            heard.append(news)
            stopping.set()
    assert sorted(heard) == ["a began", "a ended", "b began", "b ended"]


def test_a_program_with_threads_spawns_its_workers(reader):
    work, files, done = PlateReader.read, [SAMPLE, STREET], threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        assert list(map_in_order(work, files, reader, 2)) == [reader.read(file) for file in files]
    finally:
        done.set()


def test_a_program_that_has_used_opencvs_threads_can_have_workers():
    program = (
        "import cv2, numpy; from lpr import PlateReader\n"
        "from lpr.runtime.parallel import map_in_order\n"
        "cv2.setNumThreads(2); cv2.resize(numpy.zeros((2000, 2000), 'uint8'), (1500, 1500))\n"
        f"print(len([*map_in_order(PlateReader.read, [{str(SAMPLE)!r}] * 2, PlateReader(), 2)]))"
    )
    command = [sys.executable, "-W", "always", "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.stdout, result.stderr) == ("2\n", "")


@pytest.mark.parametrize("options", [(), ("--crop",)], ids=["frames", "crops"])
def test_the_command_gives_the_same_on_several_cores(options, monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "always::DeprecationWarning")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    files, outputs = [*sorted(SAMPLES.glob("*.jpg")), ROOT / "README.md"] * 12, []
    for threads in (1, 2):
        with Reading(*files, *options, "--threads", threads) as reading:
            assert reading.wait() == 1
        outputs.append(reading.lines)
    assert len(reading.log) == 12  # a line for each bad file, and no warning about forking
    assert outputs[0] == outputs[1] and [line["source"] for line in outputs[0]] == [
        *map(str, files)
    ]


def test_the_dask_example_reads_an_archive_on_two_workers(tmp_path):
    pytest.importorskip("distributed")
    for copy in range(12):
        shutil.copytree(SAMPLES, tmp_path / str(copy))
    (tmp_path / "bad.jpg").write_text("not a picture")
    example = [sys.executable, ROOT / "examples" / "read_with_dask.py", tmp_path]
    result = subprocess.run(example, capture_output=True, text=True, check=True)
    bad, *lines = sorted(map(json.loads, result.stdout.splitlines()), key=lambda x: "plates" in x)
    assert "bad.jpg" in bad["error"] and len({line["source"] for line in lines}) == 12 * 6
    assert all(line["source"].endswith(line["plates"][0]["text"] + ".jpg") for line in lines)
    assert "73 pictures on 2 workers" in result.stderr
