"""lpr-read."""

import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import click

from lpr.runtime.arrays import Grey
from lpr.runtime.commands import Command, reader_options
from lpr.runtime.decoder import MAX_TOP_K
from lpr.runtime.errors import ImageError
from lpr.runtime.images import find_images, load_grey
from lpr.runtime.output import FORMATS, printable
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Plate


@click.command(cls=Command, context_settings={"show_default": True})
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--crop", is_flag=True, help="The images are localised plates.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="table")
@click.option(
    "--top-k", type=click.IntRange(1, MAX_TOP_K), default=1, help="Candidates for a plate."
)
@reader_options
def main(inputs: Sequence[str], crop: bool, form: str, top_k: int, **options: Any) -> None:
    """Read the plates in image files and folders."""
    if not crop:
        raise click.UsageError("this release reads localised plates only; give crops, and --crop")
    failed = False
    with PlateReader(**options) as reader:
        output = FORMATS[form]()
        for source, result in _read(reader, inputs, top_k):
            if isinstance(result, ImageError):
                failed = True
                click.echo(printable(str(result)), err=True)
                output.write_error(source, str(result))
            else:
                output.write(source, [result] if result else [])
    sys.exit(1 if failed else 0)


def _read(
    reader: PlateReader, inputs: Sequence[str], top_k: int
) -> Iterator[tuple[str, Plate | ImageError | None]]:
    """Each picture's result, in order. The pipeline takes pictures a batch ahead."""
    waiting: deque[tuple[str, ImageError | None]] = deque()

    def pictures() -> Iterator[Grey]:
        for source, error in _sources(inputs):
            try:
                picture = None if error else load_grey(source)
            except ImageError as fault:
                picture, error = None, ImageError(str(fault))  # without the frames it holds
            waiting.append((source, error))
            if picture is not None:
                yield picture

    for plate in reader.pipeline.read(pictures(), top_k):
        while waiting[0][1]:
            yield waiting.popleft()
        yield waiting.popleft()[0], plate
    yield from waiting


def _sources(inputs: Sequence[str]) -> Iterator[tuple[str, ImageError | None]]:
    for given in inputs:
        try:
            for source in find_images(given) if os.path.isdir(given) else [given]:
                yield source, None
        except ImageError as error:
            yield given, error
