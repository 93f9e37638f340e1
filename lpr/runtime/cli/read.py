"""lpr-read."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import click
import cv2

from lpr.runtime.cli.image_files import Outcome, read_files
from lpr.runtime.cli.options import (
    EXISTING_FILE,
    NEW_FOLDER,
    Command,
    Number,
    crop_option,
    min_confidence_option,
    outbox_option,
    reader_options,
)
from lpr.runtime.cli.output import FORMATS, Format
from lpr.runtime.cli.picture_keeper import PictureKeeper
from lpr.runtime.cli.watch import report_losses, watch
from lpr.runtime.errors import ImageError, SourceError
from lpr.runtime.io import images
from lpr.runtime.io.crop_writer import CropWriter
from lpr.runtime.io.tables import printable
from lpr.runtime.parallel import usable_cores
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.reader import PlateReader
from lpr.runtime.settings import DeliverySettings
from lpr.runtime.text.decoder import MAX_TOP_K
from lpr.runtime.video import sources
from lpr.runtime.video.watcher import DEFAULTS, DELIVERY_DEFAULTS, Watcher

_READER_OPTIONS = ("model", "backend", "precision", "region")
_TIME_FORMATS = [
    f"%Y-%m-%d{between}%H:%M{seconds}{zone}"
    for between in "T "
    for seconds in (":%S", "", ":%S.%f")
    for zone in ("", "%z")
]


def _parse_roi(
    _context: click.Context, _option: click.Parameter, values: Sequence[str]
) -> Box | None:
    if not values:
        return None
    if len(values) > 1:
        raise click.BadParameter(
            "give it once; it holds for every input, so run lpr-read once for each region"
        )
    box = [int(part) if part.strip().isdecimal() else -1 for part in values[0].split(",")]
    if len(box) != 4 or min(box) < 0 or box[0] >= box[2] or box[1] >= box[3]:
        raise click.BadParameter(
            "give x0,y0,x1,y1 in pixels: the top left corner, then the bottom right"
        )
    return box


@click.command(cls=Command, context_settings={"show_default": True})
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...", envvar="LPR_INPUTS")
@crop_option
@click.option("--format", "form_name", type=click.Choice(list(FORMATS)), default="table")
@click.option(
    "--top-k", type=click.IntRange(1, MAX_TOP_K), default=1, help="Candidates for a plate."
)
@min_confidence_option
@click.option(
    "--roi", multiple=True, callback=_parse_roi, metavar="X0,Y0,X1,Y1", help="Search only this box."
)
@click.option(
    "--annotate", type=NEW_FOLDER, help="Write pictures and videos with their plates here."
)
@click.option(
    "--save-crops", type=NEW_FOLDER, help="Write each plate here, with labels to correct."
)
@click.option("--known", type=EXISTING_FILE, help="Plates that are listed, and match at a camera.")
@click.option("--event-crops", "crops", is_flag=True, help="Put the plate's picture in each event.")
@click.option(
    "--webhook", multiple=True, envvar="LPR_WEBHOOK", metavar="URL", help="POST events here."
)
@click.option(
    "--webhook-timeout",
    type=Number(0.1, 3600),
    default=DELIVERY_DEFAULTS.timeout,
    help="Seconds for a webhook's answer.",
)
@click.option("--mqtt", multiple=True, envvar="LPR_MQTT", metavar="URL", help="mqtt://host/topic")
@outbox_option
@click.option(
    "--fps", type=Number(0.1, 120), help="The most looks a second at a video. Default: as needed."
)
@click.option(
    "--start",
    type=click.DateTime(_TIME_FORMATS),
    metavar="TIME",
    help="When the first video begins, as 2027-01-04T08:00:00; the others follow on.",
)
@click.option(
    "--sure-at",
    type=Number(0, 1),
    default=DEFAULTS.tracker.sure_at,
    help="The confidence at which an event is sure.",
)
@click.option(
    "--forget",
    type=Number(0),
    default=DEFAULTS.tracker.forget,
    help="Seconds out of sight that end a visit.",
)
@click.option(
    "--blind-after",
    type=Number(1),
    default=DEFAULTS.health.blind_seconds,
    help="Seconds of a black or frozen picture that put a camera down; inf for never.",
)
@reader_options
def main(
    inputs: Sequence[str],
    crop: bool,
    form_name: str,
    top_k: int,
    webhook: Sequence[str],
    webhook_timeout: float,
    mqtt: Sequence[str],
    **options: Any,
) -> None:
    """Read the plates in images, folders, videos and streams.

    A stream is an RTSP or HTTP URL, a USB camera's number or a GStreamer pipeline, and may be
    named: gate=rtsp://...
    """
    files, videos, errors = _sort_inputs(inputs)
    options["known"], receivers = options["known"] or (), [*webhook, *mqtt]
    if crop and (videos or options["roi"]):
        raise click.UsageError("--crop is for images of one plate; it suits no video and no --roi")
    if (receivers or options["known"]) and not videos and not errors:
        raise click.UsageError(
            "--known, --webhook and --mqtt are for events, so give a video or stream"
        )
    only_output = not (receivers or options["annotate"] or options["save_crops"])
    _replace_closed_streams(only_output)
    cv2.setNumThreads(1)  # whole pictures are shared out among the workers
    cores = options["workers"] = options.pop("threads") or usable_cores()
    with PlateReader(threads=1, **{name: options.pop(name) for name in _READER_OPTIONS}) as reader:
        delivery = DeliverySettings(timeout=webhook_timeout)
        watcher, folder = None, options["save_crops"]
        options["save_crops"] = folder and CropWriter(folder)  # one label file for the whole run
        if videos:  # made first, so that a wrong list or URL is refused before any work
            watcher = Watcher(videos, reader, send_to=receivers, delivery=delivery, **options)
        form, succeeded = FORMATS[form_name](), True
        header = form.header()
        if files or errors:
            sys.stdout.write(header)
            reads = read_files(reader, files, crop, top_k, options["roi"], cores)
            keeper = PictureKeeper(
                reader, options["annotate"], options["save_crops"], crop, options["roi"]
            )
            header, outcomes = "", chain(errors, reads)
            succeeded = _write_pictures(outcomes, form, keeper, options["min_confidence"])
        if watcher:
            live = any(sources.parse_source(video).live for video in videos)
            succeeded = watch(watcher, form, header, live, only_output, succeeded)
    sys.exit(0 if succeeded else 1)


def _replace_closed_streams(only_output: bool) -> None:
    """Python gives None for a stream that the process was started without."""
    if sys.stdout is None and only_output:
        raise click.ClickException("stdout is closed, so the results have nowhere to go")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115


def _write_pictures(
    outcomes: Iterable[Outcome], form: Format, keeper: PictureKeeper, min_confidence: float
) -> bool:
    """Returns whether every picture was read and nothing was lost."""
    failed = False
    for source, result in outcomes:
        if isinstance(result, str):
            failed = True
            click.echo(printable(result), err=True)
            sys.stdout.write(form.error(source, result))
        else:
            plates = [plate for plate in result if plate.confidence >= min_confidence]
            sys.stdout.write(form.plates(source, plates))
            keeper.keep(source, result, min_confidence)
    keeper.close()
    sys.stdout.flush()
    return not (report_losses(keeper.losses.counts()) or failed)


def _sort_inputs(inputs: Sequence[str]) -> tuple[list[str], list[str], list[tuple[str, str]]]:
    """Image files; videos and streams; and folders that could not be listed, with the cause."""
    files: list[str] = []
    videos, errors = [], []
    for given in inputs:
        try:
            if os.path.isdir(given):
                found = images.find_files(given, images.SUFFIXES | sources.SUFFIXES)
            elif sources.parse_source(given).live:
                videos.append(given)
                continue
            else:
                found = iter([given])
            for path in found:
                (videos if os.path.splitext(path)[1].lower() in sources.SUFFIXES else files).append(
                    path
                )
        except ImageError as error:
            errors.append((given, str(error)))
        except SourceError as error:
            raise click.UsageError(str(error)) from error
    return files, videos, errors
