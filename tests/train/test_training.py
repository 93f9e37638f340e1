import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from servers import free_port
from support import SAMPLE, run

from lpr import ModelError
from lpr.runtime.bundle import Bundle
from lpr.train import checkpoint, loop
from lpr.train.checkpoint import load_checkpoint, save_checkpoint, unpack
from lpr.train.cli import main
from lpr.train.networks import CompactCrnn
from lpr.train.schedule import Schedule
from lpr.train.validation import ValidationResult


def test_a_checkpoint_carries_its_architecture_and_alphabet(tmp_path, monkeypatch):
    path, network = tmp_path / "small.safetensors", CompactCrnn("AB1", channels=(8, 8, 8)).eval()
    save_checkpoint(network, path, {})
    images = torch.randint(0, 255, (2, network.height, network.width, 1), dtype=torch.uint8)
    loaded = load_checkpoint(path, "recognizer")
    assert loaded.settings["alphabet"] == "AB1"
    assert torch.equal(loaded(images), network(images))
    with pytest.raises(ModelError, match="compact is not an architecture for rows"):
        load_checkpoint(path, "rows")
    with pytest.raises(ModelError, match="not an lpr-edge checkpoint"):
        load_checkpoint(SAMPLE, "recognizer")
    monkeypatch.setattr(checkpoint, "FORMAT_VERSION", 0)
    with pytest.raises(ModelError, match="needs a newer"):
        load_checkpoint(path, "recognizer")


@pytest.fixture
def train(tmp_path):
    (tmp_path / "fonts").mkdir()

    def call(role, name, *options):
        quick = (
            "--batch-size",
            4,
            "--fonts",
            tmp_path / "fonts",
            "--threads",
            1,
            "--device",
            "cpu",
        )
        return run(main, role, "--out", tmp_path / name, *quick, *options)

    return call


SMALL_CONVNET = "--width 0.1 --input-size 64 32"


@pytest.mark.parametrize(
    ("role", "arch"),
    [
        ("rows", "east"),
        ("recognizer", "compact"),
        ("recognizer", "compact --optimizer adadelta --learning-rate 1"),
        ("recognizer", f"convnet {SMALL_CONVNET} --optimizer sgd --learning-rate 0.2"),
        ("recognizer", f"convnet-rnn {SMALL_CONVNET} --no-augment"),
    ],
)
def test_training_lowers_the_loss(train, monkeypatch, role, arch):
    losses, learn = [], loop.Trainer._learn
    monkeypatch.setattr(loop.Trainer, "_learn", lambda *a: losses.append(learn(*a)) or losses[-1])
    assert train(role, "out", "--arch", *arch.split(), "--steps", 40).exit_code == 0
    assert np.mean(losses[-10:]) < 0.85 * np.mean(losses[:3])


@pytest.mark.parametrize("role", ["rows", "recognizer"])
def test_a_killed_run_resumes_to_the_same_weights(train, labelled, tmp_path, monkeypatch, role):
    options = ("--data", labelled, "--steps", 6, "--check-every", 2)
    monkeypatch.setattr(
        "lpr.train.job.validate_reads", lambda *_: ValidationResult(0.5, "")
    )  # keeps the last
    assert train(role, "whole", *options).exit_code == 0
    learn = loop.Trainer._learn

    def until_killed(trainer, *arguments):
        if trainer.step == 3:
            raise KeyboardInterrupt
        return learn(trainer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(loop.Trainer, "_learn", until_killed)
        assert train(role, "cut", *options).exit_code == 1
    assert "another seed" in train(role, "cut", *options, "--seed", 9).stderr
    assert train(role, "cut", *options, "--workers", 1).exit_code == 0
    assert (tmp_path / "cut").read_bytes() == (tmp_path / "whole").read_bytes()
    assert not (tmp_path / "cut.resume").exists()


def test_the_best_checkpoint_is_kept(train, labelled, tmp_path):
    ruinous = ("--learning-rate", 0.3, "--steps", 4, "--check-every", 2)
    result = train("recognizer", "out", "--data", labelled, "--val", labelled, *ruinous)
    weights, record = unpack(tmp_path / "out")
    assert (result.exit_code, record["training"]["step"]) == (0, 0)
    built_in, _ = unpack(Bundle().path("recognizer", "checkpoint"))
    assert torch.equal(weights["head.weight"], built_in["head.weight"])
    train("recognizer", "last", "--data", labelled, "--val", labelled, *ruinous, "--keep-last")
    assert unpack(tmp_path / "last")[1]["training"]["step"] == 4


@pytest.mark.parametrize(
    ("scores", "step"), [((0.5, 0.9, 0.89), 2), ((0.5, 0.9, 0.8), 1), ((0.9, 0.89, 0.89), 0)]
)
def test_a_near_tie_goes_to_the_later_checkpoint_but_not_against_the_start(
    train, labelled, tmp_path, monkeypatch, scores, step
):
    results = (ValidationResult(score, "") for score in scores)
    monkeypatch.setattr("lpr.train.job.validate_reads", lambda *_: next(results))
    train("recognizer", "out", "--val", labelled, "--steps", 2, "--check-every", 1)
    assert unpack(tmp_path / "out")[1]["training"]["step"] == step


def test_fine_tuning_takes_a_folder_and_prints_before_and_after(train, labelled):
    result = train("recognizer", "out", "--data", labelled.parent, "--steps", 2)
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["before:", "accuracy"],
        ["after:", "accuracy"],
    ]


def test_an_rnn_trains_over_a_frozen_cnn(train, tmp_path):
    train("recognizer", "cnn", "--arch", "convnet", *SMALL_CONVNET.split(), "--steps", 2)
    train("recognizer", "rnn", "--arch", "convnet-rnn", "--cnn", tmp_path / "cnn", "--steps", 3)
    (cnn, _), (both, _) = unpack(tmp_path / "cnn"), unpack(tmp_path / "rnn")
    assert torch.equal(both["head.weight"], cnn["head.weight"]) and both["from_last.weight"].any()


def test_the_papers_schedules():
    thesis, convnet = (
        Schedule(100, 1, m, Schedule.usual_rate(m, True)) for m in ("adadelta", "sgd")
    )
    assert [thesis.rate_at(step) for step in (0, 50, 100)] == pytest.approx([0.1, 0.055, 0.01])
    assert [convnet.rate_at(step) for step in (0, 5)] == pytest.approx([0.1 / 10, 0.1 / 20])


RECORDING = """
import os, sys, torch
from lpr.train import cli, loop
learn, seen = loop.Trainer._learn, []
def record(trainer, batch, *rest):
    seen.append(batch[0])
    loss = learn(trainer, batch, *rest)
    torch.save((seen, trainer.network.head.weight), f"rank{os.environ['RANK']}")
    return loss
loop.Trainer._learn = record
cli.main()
"""


def test_two_processes_draw_their_own_batches_and_share_their_weights(tmp_path):
    (tmp_path / "train.py").write_text(RECORDING)
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-port {free_port()} train.py"
    options = "recognizer --out out --steps 3 --batch-size 4 --device cpu --fonts ."
    result = subprocess.run(
        [sys.executable, *launch.split(), *options.split()],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        stdout=subprocess.PIPE,
    )
    assert (result.returncode, result.stdout) == (0, b"out: not validated\n")
    (first, weights), (second, others) = (torch.load(tmp_path / f"rank{i}") for i in (0, 1))
    assert len({batch.numpy().tobytes() for batch in first + second}) == 6
    built_in, _ = unpack(Bundle().path("recognizer", "checkpoint"))
    assert torch.equal(weights, others) and not torch.equal(weights, built_in["head.weight"])
    assert load_checkpoint(tmp_path / "out", "recognizer").architecture == "compact"


def test_the_plate_finder_trains_on_frames(train, street, labelled, tmp_path):
    lines = ["image_path,x,y,w,h"]
    for i in range(3):
        image, ((x0, y0, x1, y1),) = street([(f"WXY {i + 1}23", 200 + 90 * i, 200, 110)])
        cv2.imwrite(str(tmp_path / f"{i}.png"), image)
        lines.append(f"{i}.png,{x0:.1f},{y0:.1f},{x1 - x0:.1f},{y1 - y0:.1f}")
    (tmp_path / "frames.csv").write_text("\n".join(lines))
    options = "--data", tmp_path / "frames.csv", "--crops", labelled, "--steps", 3, "--workers", 1
    result = train("plates", "out", *options)
    assert "recall 100.0%" in result.stdout
    assert load_checkpoint(tmp_path / "out", "plates").settings["width"] == 768
    assert train("plates", "other").exit_code == 2


def test_wrong_usage(train, tmp_path):
    (tmp_path / "kept").write_text("earlier work")
    assert "--overwrite" in train("rows", "kept").stderr
    assert (tmp_path / "kept").read_text() == "earlier work"
    assert train("rows", "out", "--arch", "thesis").exit_code == 2
