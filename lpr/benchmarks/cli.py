"""lpr-bench."""

import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import cv2
from msgspec.structs import replace

from lpr.benchmarks import parity_reports, timed_readers
from lpr.benchmarks.accuracy import FILTERS_OFF, accuracy_table, attempt, summarise
from lpr.benchmarks.cold_start import measure_cold_start
from lpr.benchmarks.frame_accuracy import frames_table, measure_frames
from lpr.benchmarks.parity import Parity
from lpr.benchmarks.peer_accuracy import peer_on_crops, peer_on_frames
from lpr.benchmarks.peers import CROP_PEERS, FRAME_PEERS, PEERS, open_peer
from lpr.benchmarks.speed import time_together
from lpr.benchmarks.speed_reports import plot_speed, speed_tables
from lpr.benchmarks.targets import describe_machine
from lpr.dataset.comparison import MAX_DROP, Limits
from lpr.dataset.labels import LabelledFrame, as_crops
from lpr.dataset.loading import load_labels
from lpr.dataset.pictures import at_most, open_pictures
from lpr.runtime.cli.options import (
    EXISTING_FILE,
    EXISTING_FOLDER,
    EXISTING_PATH,
    NEW_FILE,
    Command,
    CommaSeparated,
    crop_option,
    min_confidence_option,
    plate_class_option,
    reader_options,
)
from lpr.runtime.errors import BackendError
from lpr.runtime.io.files import write_atomically
from lpr.runtime.io.images import load_bgr
from lpr.runtime.pipeline.batching import BATCH
from lpr.runtime.reader import PlateReader

log = logging.getLogger(__name__)
json_option = click.option(
    "--json", "json_file", type=NEW_FILE, help="Also write the results here."
)
data_option = click.option(
    "--data",
    type=EXISTING_PATH,
    required=True,
    multiple=True,
    help="Crops or frames: a label file or a folder.",
)
peer_option = click.option(
    "--peer", "peers", type=click.Choice(list(PEERS)), multiple=True, help="Measure it too."
)
peer_model_option = click.option(
    "--peer-model",
    type=EXISTING_FILE,
    multiple=True,
    help="The peer's ONNX reader, then its detector. Default: it downloads them.",
)


def _write_json(path: Path | None, report: dict[str, Any]) -> None:
    if path:
        write_atomically(path, json.dumps(report, indent=2).encode() + b"\n")


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Measure accuracy, speed, and parity with eager PyTorch."""


@main.command(cls=Command)
@data_option
@plate_class_option
@click.option("--fold", is_flag=True, help="Count O as 0 and I as 1.")
@min_confidence_option
@click.option("--report", type=NEW_FILE, help="Write an HTML page of error analysis here.")
@click.option(
    "--without",
    type=CommaSeparated(click.Choice(list(FILTERS_OFF))),
    help="Crop filter rules to switch off: any of height,overlap,margin.",
)
@peer_option
@peer_model_option
@json_option
@reader_options
def accuracy(
    data: Sequence[Path],
    plate_classes: Sequence[str],
    fold: bool,
    min_confidence: float,
    report: Path | None,
    without: Sequence[str] | None,
    peers: Sequence[str],
    peer_model: Sequence[Path],
    json_file: Path | None,
    **options: Any,
) -> None:
    """Whole-plate accuracy on labelled crops or frames."""
    labels = [label for path in data for label in load_labels(path, plate_classes)]
    frames = [label for label in labels if isinstance(label, LabelledFrame)]
    if 0 < len(frames) < len(labels):
        raise click.UsageError("give --data of crops or of frames, not both")
    crops = as_crops(labels) if report or not frames else []
    if report and not crops:
        raise click.UsageError("--report needs labels with text")
    kind, able = ("frames", FRAME_PEERS) if frames else ("crops", CROP_PEERS)
    if not set(peers) <= set(able):
        raise click.UsageError(f"for {kind}, --peer is {' or '.join(able)}")
    opened = {name: open_peer(name, peer_model, options["threads"] or 1) for name in peers}
    table = frames_table if frames else accuracy_table

    with PlateReader(**options) as reader:
        log.info("reading with %s %s", reader.backend, reader.precision)
        changes = {k: v for rule in without or () for k, v in FILTERS_OFF[rule].items()}
        measured = reader.with_settings(crop_filter=replace(reader.settings.crop_filter, **changes))
        attempts = attempt(measured, crops, (crop.load() for crop in crops), fold, min_confidence)
        result = summary = summarise(attempts) if attempts else {}
        if frames:
            result = measure_frames(
                lambda path: [
                    (plate.text, plate.box)
                    for plate in measured.read(path)
                    if plate.confidence >= min_confidence
                ],
                frames,
                fold,
            )
        click.echo(table(result))
        if report:
            from lpr.benchmarks.accuracy_report import render_report

            title = ", ".join(path.resolve().name for path in data)
            page = render_report(measured, attempts, summary, fold, min_confidence, title)
            write_atomically(report, page.encode())

    by_peer = {}
    for name, peer in opened.items():
        if frames:
            by_peer[name] = peer_on_frames(name, peer, frames, fold)
        else:
            by_peer[name] = peer_on_crops(name, peer, crops, fold)
        click.echo(f"\n{name}:\n\n{table(by_peer[name])}")
    used = {"backend": reader.backend, "precision": reader.precision}
    _write_json(json_file, used | result | {"min_confidence": min_confidence, "peers": by_peer})


@main.command(cls=Command)
@data_option
@plate_class_option
@crop_option
@click.option(
    "--batch",
    "batches",
    type=CommaSeparated(click.IntRange(1, BATCH)),
    help="Default: 1,8,64 for crops.",
)
@click.option(
    "--reads",
    type=click.IntRange(1, 100_000),
    help="At each batch size. Default: 600 crops or 100 frames.",
)
@peer_option
@peer_model_option
@click.option("--thesis", is_flag=True, help="Also time the thesis CRNN in eager PyTorch.")
@click.option("--cold-start/--no-cold-start", default=True, help="Time fresh processes too.")
@click.option("--plot", type=NEW_FILE, help="Draw the results into a PNG, SVG or PDF file.")
@json_option
@reader_options
def speed(
    data: Sequence[Path],
    plate_classes: Sequence[str],
    crop: bool,
    batches: Sequence[int] | None,
    reads: int | None,
    peers: Sequence[str],
    peer_model: Sequence[Path],
    thesis: bool,
    cold_start: bool,
    plot: Path | None,
    json_file: Path | None,
    **options: Any,
) -> None:
    """Time every backend and precision that is present, on one thread unless --threads is given."""
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot must end in .png, .svg or .pdf")
    threads = options["threads"] = options["threads"] or 1
    cv2.setNumThreads(threads)
    pictures = [picture for path in data for picture in open_pictures(path, crop, plate_classes)]
    localised = all(picture.localised for picture in pictures)
    batches = batches or ((1, 8, 64) if localised else (1,))
    reads = reads or (600 if localised else 100)
    images = [load_bgr(p.image) for p in at_most(pictures, min(reads, 1000 if localised else 50))]
    readers = timed_readers.our_readers(options, localised)
    if not readers:
        raise BackendError("no backend can run this bundle here")
    readers += [timed_readers.thesis_in_eager(options, localised)] if thesis else []
    readers += [timed_readers.peer(name, peer_model, threads) for name in peers]
    timings = []
    for batch in batches:
        log.info("timing %d readers at batch %d", len(readers), batch)
        timings += time_together(readers, images, batch, reads)
    starts = {
        c.name: measure_cold_start(c.start_up, images[0])
        for c in readers
        if cold_start and c.start_up
    }
    report = {
        "machine": describe_machine(),
        "threads": threads,
        "timings": timings,
        "start_up": starts,
    }
    click.echo(speed_tables(report))
    _write_json(json_file, report)
    if plot:
        plot_speed(report, plot)


@main.command(cls=Command)
@data_option
@plate_class_option
@crop_option
@click.option(
    "--max-drop",
    type=click.FloatRange(0, 100),
    help=f"In points, held to exactly. Default: {MAX_DROP}, plus what chance could add.",
)
@click.option("--min-accuracy", type=click.FloatRange(0, 100), help="In percent; needs labels.")
@click.option("--baseline", type=EXISTING_FOLDER, help="A bundle to read no worse than.")
@click.option(
    "--candidate",
    "candidates",
    type=EXISTING_FILE,
    multiple=True,
    help="Reads from another runtime, as JSON lines, in place of the backends.",
)
@click.option("--save-reads", "save", type=NEW_FILE, help="Save PyTorch's reads, for --reference.")
@click.option("--reference", "saved", type=EXISTING_FILE, help="Saved reads, in place of PyTorch.")
@click.option("--junit", type=NEW_FILE, help="Write JUnit XML here.")
@click.option("--markdown", type=NEW_FILE, help="Write a Markdown report here.")
@json_option
@reader_options
def parity(
    data: Sequence[Path],
    plate_classes: Sequence[str],
    crop: bool,
    max_drop: float | None,
    min_accuracy: float | None,
    baseline: Path | None,
    candidates: Sequence[Path],
    save: Path | None,
    saved: Path | None,
    junit: Path | None,
    markdown: Path | None,
    json_file: Path | None,
    **options: Any,
) -> None:
    """Exit 1 if any backend or precision that is present reads worse than eager PyTorch."""
    pictures = [picture for path in data for picture in open_pictures(path, crop, plate_classes)]
    if min_accuracy is not None and all(picture.label is None for picture in pictures):
        raise click.UsageError("--min-accuracy needs labels; give --data a label file")
    limits = Limits(max_drop, min_accuracy)
    gate = Parity(pictures, limits, options, saved, baseline)
    if save:
        gate.save_reads(save)
    results = [gate.of_candidate(path) for path in candidates] or gate.of_backends()
    click.echo(parity_reports.as_text(results))
    _write_json(json_file, parity_reports.as_json(results, limits))
    if junit:
        write_atomically(junit, parity_reports.as_junit(results))
    if markdown:
        write_atomically(markdown, parity_reports.as_markdown(results).encode())
    sys.exit(0 if all(result.passed for result in results) else 1)
