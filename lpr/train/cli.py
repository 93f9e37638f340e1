"""lpr-train. The options live apart from the work, so that --help needs no torch."""

from pathlib import Path
from typing import Any

import click

from lpr.runtime.cli.options import (
    EXISTING_FILE,
    EXISTING_FOLDER,
    EXISTING_PATH,
    NEW_FILE,
    Command,
    plate_class_option,
    region_option,
    threads_option,
)


@click.command(cls=Command, context_settings={"show_default": True})
@click.argument("role", type=click.Choice(["recognizer", "rows", "plates"]))
@click.option("--out", type=NEW_FILE, required=True, help="The checkpoint to write.")
@click.option(
    "--data",
    type=EXISTING_PATH,
    multiple=True,
    help="Labelled crops or frames: a file or a folder.",
)
@click.option(
    "--val",
    type=EXISTING_PATH,
    multiple=True,
    help="Labels like --data. Default: 15% of --data.",
)
@click.option(
    "--arch",
    type=click.Choice(["compact", "thesis", "convnet", "convnet-rnn", "east"]),
    help="Start this architecture afresh, instead of fine-tuning.",
)
@click.option("--width", type=click.FloatRange(0.01, 2), help="For convnets: scale each layer. [1]")
@click.option(
    "--input-size",
    type=click.IntRange(32, 512),
    nargs=2,
    metavar="W H",
    help="For convnets. [240 120]",
)
@click.option(
    "--cnn", type=EXISTING_FILE, help="For convnet-rnn: a trained convnet, to hold fixed."
)
@click.option("--rows", type=EXISTING_FILE, help="Row detector to use or start from. [built in]")
@click.option(
    "--recognizer", type=EXISTING_FILE, help="Recogniser to use or start from. [built in]"
)
@click.option("--plates", type=EXISTING_FILE, help="Plate finder to start from. [built in]")
@click.option("--crops", type=EXISTING_PATH, help="For plates: labelled crops to set in scenes.")
@click.option(
    "--steps",
    type=click.IntRange(1),
    help="[1000; 500 to anchor a recogniser to under 500 crops, with no new characters]",
)
@click.option("--batch-size", type=click.IntRange(2, 8192), default=48)
@click.option(
    "--optimizer",
    type=click.Choice(["muon", "adadelta", "sgd"]),
    default="muon",
    help="adadelta and sgd come with their papers' schedules.",
)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 1, min_open=True),
    help="Default: with muon, 0.004 afresh, 0.0012 anchored, 0.0005 not; else the paper's.",
)
@click.option(
    "--anchor/--no-anchor",
    default=True,
    help="In fine-tuning a recogniser, hold it to what it read before.",
)
@click.option("--augment/--no-augment", default=True, help="Vary angle, framing, light and blur.")
@click.option(
    "--real-share", type=click.FloatRange(0, 1), help="Of each batch. [0.5 if anchored, else 0.35]"
)
@click.option(
    "--favour", multiple=True, help="Draw crops whose source starts so six times as often."
)
@click.option("--scenes", type=EXISTING_PATH, help="Labelled frames, for backgrounds and decoys.")
@click.option(
    "--fonts", type=EXISTING_FOLDER, multiple=True, help="Folder of fonts. Default: the system's."
)
@click.option("--check-every", type=click.IntRange(1), default=250, help="Steps between saves.")
@click.option("--keep-last", is_flag=True, help="Not the checkpoint that validates best.")
@click.option("--seed", type=int, default=0)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@click.option("--workers", type=click.IntRange(0), default=0, help="Processes that draw batches.")
@click.option("--overwrite", is_flag=True, help="Replace a finished checkpoint at --out.")
@plate_class_option
@region_option
@threads_option
def main(role: str, arch: str | None, out: Path, overwrite: bool, **options: Any) -> None:
    """Train or fine-tune a network. Run the same command again to resume it."""
    if arch and (arch == "east") != (role != "recognizer"):
        raise click.UsageError(f"--arch {arch} is not an architecture for {role}")
    if role == "plates" and not (options["data"] and options["augment"]):
        raise click.UsageError("plates needs --data, with labelled frames, and always augments")
    sized = options["width"] or options["input_size"]
    if sized and (options["cnn"] or arch not in ("convnet", "convnet-rnn")):
        raise click.UsageError("--width and --input-size are for a new convnet or convnet-rnn")
    if options["cnn"] and arch != "convnet-rnn":
        raise click.UsageError("--cnn is for --arch convnet-rnn")

    from tqdm.contrib.logging import logging_redirect_tqdm

    from lpr.train.job import Job
    from lpr.train.loop import resume_path

    if out.exists() and not overwrite and not resume_path(out).exists():
        raise click.UsageError(f"{out} exists; choose another --out, or add --overwrite")
    with logging_redirect_tqdm():
        for line in Job(role=role, arch=arch, out=out, **options).run():
            click.echo(line)
