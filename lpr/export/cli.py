"""lpr-export. Building engines from a bundle needs neither torch nor onnx."""

import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from lpr.dataset.gate import scope
from lpr.dataset.pictures import open_pictures
from lpr.runtime.backends.base import PRECISIONS
from lpr.runtime.bundle import DECODERS, Bundle
from lpr.runtime.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    Command,
    CommaSeparated,
    model_option,
    plate_class_option,
    region_option,
    threads_option,
)
from lpr.runtime.io.tables import format_table, percent

_EXPORT_ONLY = (*DECODERS, "calibration", "data", "max_drop", "allow_worse")


@click.command(cls=Command, context_settings={"show_default": True})
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The bundle to write."
)
@click.option(
    "--precision",
    "precisions",
    type=CommaSeparated(click.Choice(PRECISIONS, case_sensitive=False)),
    help="Any of fp32,fp16,int8. Default: all.",
)
@click.option("--rows", type=EXISTING_FILE, help="Row detector checkpoint. Default: --model's.")
@click.option("--recognizer", type=EXISTING_FILE, help="Recogniser checkpoint. Default: --model's.")
@click.option("--plates", type=EXISTING_FILE, help="Plate finder checkpoint. Default: --model's.")
@click.option(
    "--calibration",
    type=EXISTING_PATH,
    multiple=True,
    help="Folder or label file of frames or crops. Default: synthetic.",
)
@click.option(
    "--data",
    type=EXISTING_PATH,
    multiple=True,
    help="Pictures to judge parity on. Default: --calibration.",
)
@click.option(
    "--method", type=click.Choice(["minmax", "percentile", "entropy"]), default="percentile"
)
@click.option(
    "--max-drop",
    type=click.FloatRange(0, 100),
    help="Leave layers in float until INT8 loses at most this many points of accuracy.",
)
@click.option(
    "--allow-worse", is_flag=True, help="Export checkpoints that read worse than --model's."
)
@click.option(
    "--engine", is_flag=True, help="Build and check TensorRT engines; with no --out, for --model."
)
@plate_class_option
@model_option
@region_option
@threads_option
def main(
    out: Path | None, precisions: list[str] | None, engine: bool, model: Path | None, **options: Any
) -> None:
    """Turn checkpoints into a bundle of ONNX graphs, and a bundle into TensorRT engines."""
    sources = map(click.get_current_context().get_parameter_source, _EXPORT_ONLY)
    if not out and (not engine or ParameterSource.COMMANDLINE in sources):
        raise click.UsageError("give --out DIR to export, or just --engine to build engines")
    if engine:
        from lpr.runtime.backends.tensorrt.builder import import_tensorrt
        from lpr.runtime.backends.tensorrt.device import open_device

        open_device()  # fail now, not after the export
        import_tensorrt()
    passed = _export(out, model, precisions or list(PRECISIONS), **options) if out else True
    if engine:
        bundle = Bundle(out or model)
        wanted = precisions or [name for name in PRECISIONS if bundle.has(name)]
        passed &= _build_engines(bundle, wanted)
    sys.exit(0 if passed else 1)


def _export(out: Path, model: Path | None, precisions: list[str], **options: Any) -> bool:
    import torch

    from lpr.export.exporter import Exporter, ExportOptions

    torch.set_num_threads(options["threads"] or 1)
    checkpoints = {role: path for role in DECODERS if (path := options.pop(role))}
    classes = options.pop("plate_classes")
    for name in ("calibration", "data"):
        options[name] = [p for path in options[name] for p in open_pictures(path, False, classes)]
    reports = Exporter(Bundle(model), checkpoints, ExportOptions(precisions, **options)).export(out)
    header = ("graph", "MB", "CPU ms", "same text", "accuracy", "drop", "noise", "parity")
    rows = [
        (
            report.name,
            f"{report.size / 1e6:.2f}",
            f"{report.milliseconds:.2f}",
            percent(report.comparison.identical),
            percent(report.comparison.accuracy),
            f"{report.comparison.drop:.2f}",
            f"{report.comparison.noise:.2f}",
            "pass" if report.comparison.passed else "FAIL",
        )
        for report in reports
    ]
    click.echo(format_table(header, rows))
    for line in scope(reports[0].tested_on, [report.comparison for report in reports]):
        click.echo(line, err=True)
    failed = [report for report in reports if not report.comparison.passed]
    for report in failed:
        failures = "; ".join(report.comparison.failures)
        click.echo(f"auto will not choose {report.name}: {failures}", err=True)
    return not failed


def _build_engines(bundle: Bundle, precisions: list[str]) -> bool:
    from lpr.export.engines import build_engines, engines_table

    reports = build_engines(bundle, precisions)
    click.echo(engines_table(reports))
    return not any(report.error for report in reports)
