"""Who is timed: each backend and precision, the thesis's network, and peers."""

import logging
from pathlib import Path
from typing import Any

from lpr.benchmarks.peers import open_peer
from lpr.benchmarks.speed import Contender
from lpr.benchmarks.targets import open_targets
from lpr.runtime.backends import BACKENDS
from lpr.runtime.bundle import DECODERS, Bundle
from lpr.runtime.images import load_grey
from lpr.runtime.reader import PlateReader

log = logging.getLogger(__name__)


def our_readers(options: dict[str, Any]) -> list[Contender]:
    contenders = []
    for backend, precision, reader in open_targets(list(BACKENDS), **options):
        if not isinstance(reader, PlateReader):
            log.warning("%s %s is left out: %s", backend, precision, reader)
            continue
        model = options["model"] and str(options["model"])
        arguments = options | {"model": model, "backend": backend, "precision": precision}
        start_up = f"from lpr import PlateReader\nread = PlateReader(**{arguments!r}).read_plates"
        contenders.append(
            Contender(f"{backend} {precision}", reader.read_plates, reader.pipeline, start_up)
        )
    return contenders


def thesis_in_eager(options: dict[str, Any]) -> Contender:
    """The pipeline with the thesis CRNN, for its time only.

    It is untrained and set to give blanks, so decoding costs less than it would with real weights.
    """
    import torch

    from lpr.train.checkpoint import load_checkpoint
    from lpr.train.eager import eager_pipeline
    from lpr.train.networks import ThesisCrnn

    torch.set_num_threads(options["threads"])
    recognizer = ThesisCrnn().eval()
    recognizer.head.bias.data[0] = 20
    rows = load_checkpoint(Bundle(options["model"]).path("rows", "checkpoint"), DECODERS["rows"])
    pipeline = eager_pipeline({"rows": rows, "recognizer": recognizer}, options["region"])
    return Contender(
        "torch fp32, thesis CRNN",
        lambda crops: list(pipeline.read(map(load_grey, crops))),
        pipeline,
    )


def peer(name: str, model: Path | None, threads: int) -> Contender:
    start_up = (
        "from pathlib import Path\nfrom lpr.benchmarks.peers import open_peer\n"
        f"read = open_peer({name!r}, {f'Path({str(model)!r})' if model else None}, {threads})"
    )
    return Contender(name, open_peer(name, model, threads), start_up=start_up)
