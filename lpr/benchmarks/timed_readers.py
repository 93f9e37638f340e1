"""The readers to time: each backend and precision, the thesis's network, and peers."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lpr.benchmarks.peers import open_peer
from lpr.benchmarks.speed import TimedReader, read_arrays
from lpr.benchmarks.targets import open_targets
from lpr.runtime.arrays import Array
from lpr.runtime.bundle import DECODERS, Bundle
from lpr.runtime.reader import PlateReader

log = logging.getLogger(__name__)


def _read_frames(reader: PlateReader, frames: Sequence[Array]) -> object:
    return [reader.read(frame) for frame in frames]


def our_readers(options: dict[str, Any], localised: bool) -> list[TimedReader]:
    """Each is timed through PlateReader, as users call it."""
    timed = []
    for backend, precision, reader in open_targets(with_reference=True, **options):
        name = f"{backend} {precision}"
        if not isinstance(reader, PlateReader):
            log.warning("%s is left out: %s", name, reader)
            continue
        model = options["model"] and str(options["model"])
        arguments = options | {"model": model, "backend": backend, "precision": precision}
        start_up = (
            f"from lpr import PlateReader\nreader = PlateReader(**{arguments!r})\n"
            f"read = lambda images: reader.{'read_plate' if localised else 'read'}(images[0])"
        )
        read = reader.read_plates if localised else partial(_read_frames, reader)
        timed.append(TimedReader(name, read, reader.pipeline, start_up, localised))
    return timed


def thesis_in_eager(options: dict[str, Any], localised: bool) -> TimedReader:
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
    bundle = Bundle(options["model"])
    networks = {role: load_checkpoint(bundle.path(role, "checkpoint"), role) for role in DECODERS}
    pipeline = eager_pipeline(
        networks | {"recognizer": recognizer}, bundle.grammar(options["region"])
    )
    read = partial(read_arrays, pipeline, localised)
    return TimedReader("torch fp32, thesis CRNN", read, pipeline, localised=localised)


def peer(name: str, models: Sequence[Path], threads: int) -> TimedReader:
    start_up = (
        "from pathlib import Path\nfrom lpr.benchmarks.peers import open_peer\n"
        f"read = open_peer({name!r}, list(map(Path, {list(map(str, models))!r})), {threads})"
    )
    return TimedReader(name, open_peer(name, models, threads), start_up=start_up)
