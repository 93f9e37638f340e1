"""What the commands share: options that mean the same everywhere, logging and exit statuses."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from lpr.runtime.backends.base import PRECISIONS
from lpr.runtime.backends.registry import REGISTRY
from lpr.runtime.bundle import OWN_REGION
from lpr.runtime.errors import DataError, LprError
from lpr.runtime.text.grammar import load_grammar

F = TypeVar("F", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
_OPTIONAL = {
    "torch",
    "safetensors",
    "tqdm",
    "onnx",
    "matplotlib",
    "jinja2",
    "flask",
    "waitress",
    "prometheus_client",
    "tomli",
    "yaml",
}


class Command(click.Command):
    """Logs to stderr, and turns an error that the user can mend into one line and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("lpr").setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LprError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name not in _OPTIONAL:
                raise
            raise click.ClickException(
                f'{error.name} is not installed; in the checkout, run: pip install ".[all]"'
            ) from error


class Number(click.FloatRange):
    """FloatRange lets nan through, since it is neither under nor over any bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number", param, ctx)
        return number


class CommaSeparated(click.ParamType):
    name = "list"

    def __init__(self, item: click.ParamType) -> None:
        self._item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        items = [self._item.convert(item.strip(), param, ctx) for item in value.split(",")]
        return list(dict.fromkeys(items))


def _region(_context: click.Context, _option: click.Parameter, value: str) -> str | None:
    try:
        return value if value == OWN_REGION or load_grammar(value) else None
    except DataError as error:
        raise click.BadParameter(str(error)) from error


region_option = click.option(
    "--region",
    default=OWN_REGION,
    show_default=True,
    callback=_region,
    help="Whose plate formats to prefer: names such as my,sg, region files, none, or auto for the"
    " weights' own.",
)
plate_class_option = click.option(
    "--plate-class",
    "plate_classes",
    multiple=True,
    metavar="NAME",
    help="In labels with several classes, that of the plates, if its name does not tell.",
)
threads_option = click.option(
    "--threads", type=click.IntRange(1, 256), help="CPU threads to compute with."
)
crop_option = click.option("--crop", is_flag=True, help="The images are localised plates.")
model_option = click.option("--model", type=EXISTING_FOLDER, help="A bundle. Default: built in.")
min_confidence_option = click.option(
    "--min-confidence", type=Number(0, 1), default=0.0, help="Drop reads under this confidence."
)
outbox_option = click.option(
    "--outbox", type=NEW_FOLDER, help="Where events wait. [~/.local/state/lpr-edge]"
)


def reader_options(command: F) -> F:
    """PlateReader's arguments, under the same names."""
    for option in (
        region_option,
        threads_option,
        click.option("--precision", type=click.Choice(["auto", *PRECISIONS]), default="auto"),
        click.option("--backend", type=click.Choice(["auto", *REGISTRY]), default="auto"),
        model_option,
    ):
        command = option(command)
    return command
