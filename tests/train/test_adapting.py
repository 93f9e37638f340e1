"""Your own camera and your own alphabet, from the labels to what a new bundle gives."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from footage import drive, write_clip
from support import ROOT, SAMPLE, SAMPLES, STREET, run

from lpr import PlateReader
from lpr.benchmarks.cli import main as bench
from lpr.export.cli import main as export
from lpr.runtime.bundle import Bundle
from lpr.runtime.cli.read import main as read
from lpr.runtime.io import captions, fonts
from lpr.runtime.text.alphabet import LATIN
from lpr.runtime.text.grammar import Grammar
from lpr.train import adapting, loop
from lpr.train.anchoring import AnchoredLoss
from lpr.train.checkpoint import load_checkpoint, save_checkpoint, unpack
from lpr.train.cli import main as train
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.lettering import Lettering

COMMANDS = {"lpr-read": read, "lpr-train": train, "lpr-export": export}
BRIEFLY = "--steps 2 --batch-size 4 --threads 1 --device cpu".split()


def built_in():
    return load_checkpoint(Bundle().path("recognizer", "checkpoint"), "recognizer")


def test_the_recipe_in_the_docs_runs_as_written(tmp_path, monkeypatch, dejavu):
    page = (ROOT / "docs/training.md").read_text("utf-8")
    recipe = re.search(r"## Your own camera\s+```sh\n(.*?)```", page, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "gate.mp4", drive("PMA 562", 12))
    shutil.copytree(SAMPLES, "photos", ignore=shutil.ignore_patterns("*.csv"))
    shutil.copy(STREET, "photo.jpg")
    results = {}
    for command, *words in (shlex.split(line, comments=True) for line in recipe.splitlines()):
        more = [*BRIEFLY, "--fonts", dejavu] if command == "lpr-train" else []
        results[command] = result = run(COMMANDS[command], *words, *more)
        assert result.exit_code == 0, result.output
        if "--save-crops" in words:  # one correction, which no reader can get right
            (table,) = Path("my-plates").glob("*.csv")
            table.write_text(table.read_text().replace(",PMA562,", ",PMA563,"))
    assert "85.7%" in results["lpr-export"].stdout  # 6 of 7
    assert "QAB3426P" in results["lpr-read"].stdout


def test_new_characters_leave_the_old_reads_as_they_were():
    network = built_in()
    images = torch.randint(0, 255, (3, network.height, network.width, 1), dtype=torch.uint8)
    before = network(images)
    network.add_characters("Ü京")
    after, old = network(images), len(LATIN.characters) + 1
    assert torch.equal(after[..., : old + 2].argmax(2), before[..., :old].argmax(2))
    assert torch.allclose(after[..., old + 2 :], before[..., old:], atol=1e-4)  # the flags


def test_a_letter_that_is_printed_as_an_old_one_starts_as_its_runner_up():
    network, (latin,) = built_in(), LATIN.encode("A")
    network.add_characters("А")
    out = network(torch.randint(0, 255, (1, network.height, network.width, 1), dtype=torch.uint8))
    assert torch.allclose(out[..., len(LATIN.characters) + 1] * np.e, out[..., latin], rtol=1e-3)


def test_an_anchored_run_holds_its_statistics_and_pays_for_drift():
    network, start = built_in(), built_in()
    loss = AnchoredLoss(network, start).train()
    images = torch.randint(0, 255, (4, network.height, network.width, 1), dtype=torch.uint8)
    hidden = torch.zeros((1, 1), dtype=torch.int64), torch.zeros((1, 2))
    at_start = loss(images, *hidden)
    assert all(map(torch.equal, network.buffers(), start.buffers()))
    network.head.bias.data[5] += 8
    assert loss(images, *hidden) > at_start + 1


def test_labels_from_elsewhere_add_their_layout_to_the_region():
    malaysia, texts = Grammar("my"), [f"B{1000 + i}ABC" for i in range(20)]
    grammar = adapting.with_layouts_of([*texts, "12X", "WXY1234"], malaysia)
    assert grammar.accepts("D9876XYZ") and grammar.accepts("WXY1234")
    assert not grammar.accepts("12X") and not grammar.accepts("D98O6XYZ")
    assert adapting.with_layouts_of(texts[:5], malaysia) is malaysia


def test_synthetic_plates_have_the_regions_characters_and_row_breaks(dejavu, tmp_path):
    (path := tmp_path / "ru.json").write_text(json.dumps({"formats": [{"pattern": r"[ЖЮ]\n\d+"}]}))
    grammar, lettering = Grammar(path), Lettering([dejavu])
    assert adapting.characters_to_learn(LATIN, ["MÜ1"], grammar, lettering) == "ÜЖЮ"
    generator = Generator(lettering, Backdrops(), grammar.formats)
    generator.home_share = 1
    plates = [generator.clean_plate(Random(i), two_row_share=0) for i in range(20)]
    assert all(grammar.accepts(plate.text) and len(plate.rows) == 2 for plate in plates)
    assert {plate.text[0] for plate in plates} == set("ЖЮ")


@pytest.mark.parametrize("role", ["recognizer", "rows"])
def test_a_region_that_no_font_can_draw_says_what_to_install(dejavu, tmp_path, role):
    result = run(train, role, "--out", tmp_path / "a", "--region", "cn", "--fonts", dejavu)
    assert result.exit_code == 1 and "install fonts-noto-cjk" in result.stderr


def test_a_convnet_keeps_its_classes(tmp_path):
    options = "--arch convnet --width 0.1 --input-size 64 32 --region de".split()
    options += [*BRIEFLY, "--fonts", tmp_path, "--overwrite", "--out", out := tmp_path / "out"]
    assert run(train, "recognizer", *options).exit_code == 0
    assert unpack(out)[1]["settings"]["alphabet"] == LATIN.characters
    shutil.copy(SAMPLE, tmp_path / "a.jpg")
    (labels := tmp_path / "a.csv").write_text("file,text\na.jpg,MÜ12", encoding="utf-8")
    result = run(train, "recognizer", *options, "--data", labels, "--val", labels)
    assert result.exit_code == 1 and "the labels have Ü" in result.stderr


@pytest.mark.parametrize(
    ("more", "steps"), [("", 500), ("--no-anchor", 1000), ("--region de", 1000), ("--steps 7", 7)]
)
def test_a_few_crops_of_a_known_alphabet_take_fewer_steps(
    dejavu, tmp_path, monkeypatch, more, steps
):
    seen = []
    monkeypatch.setattr(loop.Trainer, "run", lambda trainer, *_: seen.append(trainer.schedule))
    options = "--data", SAMPLES, "--out", tmp_path / "out", "--fonts", dejavu, *more.split()
    assert run(train, "recognizer", *options).exit_code == 0
    assert seen[0].steps == steps


def test_an_alphabet_and_a_region_reach_the_bundle_and_every_output(dejavu, tmp_path, monkeypatch):
    region, checkpoint, bundle = tmp_path / "mine.json", tmp_path / "mine", tmp_path / "bundle"
    region.write_text('{"formats": [{"pattern": "Ж[A-Z]{2} [0-9]+"}]}', encoding="utf-8")
    options = "--out", checkpoint, "--region", region, "--fonts", dejavu, *BRIEFLY
    assert run(train, "recognizer", *options).exit_code == 0
    assert unpack(checkpoint)[1]["settings"]["alphabet"] == LATIN.characters + "Ж"
    region.unlink()
    # Learning takes minutes, so the new class is given W's place by hand.
    network, classes = load_checkpoint(checkpoint, "recognizer"), [*LATIN.encode("W"), 37]
    for tensor in network.head.parameters():
        tensor.data[classes] = tensor.data[classes[::-1]]
    save_checkpoint(network, checkpoint, {})
    shutil.copy(SAMPLE, tmp_path / "a.jpg")
    (labels := tmp_path / "a.csv").write_text("file,text\na.jpg,жxy 1234", encoding="utf-8")
    options = "--recognizer", checkpoint, "--calibration", labels, "--precision", "fp32"
    assert run(export, "--out", bundle, *options).exit_code == 0

    grammar = PlateReader(bundle).pipeline.decoder.grammar
    assert grammar.accepts("ЖXY1234") and not grammar.accepts("PMA562")
    reading = "--crop", SAMPLE, "--model", bundle, "--format"
    assert run(read, *reading, "table", "--save-crops", tmp_path / "c").stdout.count("ЖXY1234") == 1
    assert next(csv.DictReader(run(read, *reading, "csv").stdout.splitlines()))["text"] == "ЖXY1234"
    assert json.loads(run(read, *reading, "jsonl").stdout)["plates"][0]["text"] == "ЖXY1234"
    report = tmp_path / "report.html"
    result = run(bench, "accuracy", "--model", bundle, "--data", tmp_path / "c", "--report", report)
    assert "1 / 1" in result.stdout and "Ж" in report.read_text("utf-8")


def test_captions_draw_other_scripts_or_else_their_codes(dejavu, monkeypatch, caplog):
    monkeypatch.setattr(captions, "_all_fonts", lambda: fonts.find_fonts([dejavu]))
    captions._font_for.cache_clear()
    captions._advise.cache_clear()
    zhe, yu, code = (captions.draw_caption(f"{c}12", 1) for c in ("Ж", "Ю", "<U+0416>"))
    assert not np.array_equal(zhe, yu) and zhe.shape[1] < code.shape[1] / 1.5
    assert np.array_equal(captions.draw_caption("京", 1), captions.draw_caption("<U+4EAC>", 1))
    assert "install fonts-noto-cjk" in caplog.text
    captions._font_for.cache_clear()
