"""PlateReader, the way in from Python."""

import dataclasses
import os
import weakref
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from lpr.runtime.backends.base import Options, Session
from lpr.runtime.backends.selection import choose
from lpr.runtime.bundle import OWN_REGION, Bundle
from lpr.runtime.errors import BackendError, ImageError
from lpr.runtime.io.images import ImageLike, load_grey
from lpr.runtime.parallel import map_in_order
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.batching import FEWEST, in_batches, in_shares, load_share
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.network import Network
from lpr.runtime.results import Detection, Plate
from lpr.runtime.settings import ReaderSettings
from lpr.runtime.shutdown import finishes_before_exit
from lpr.runtime.text.alphabet import Alphabet
from lpr.runtime.text.decoder import MAX_TOP_K
from lpr.runtime.text.grammar import Regions


class PlateReader:
    """Reads licence plates. Threads may share one.

    `model` is a bundle's folder, or None for the built-in one. `region` says whose plate formats
    win a close call: built-in names or region files, as "my,sg" or a list; None; or by
    default the bundle's own.
    `cache_dir` is where TensorRT engines are kept.
    `settings` replaces the bundle's own. The attributes `backend` and `precision` say what
    `auto` chose.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        backend: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        region: Regions | None = OWN_REGION,
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        settings: ReaderSettings | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self.threads = threads or 1
        bundle = Bundle(model)
        grammar = bundle.grammar(region)
        self.backend, sessions = choose(bundle, backend, precision, Options(threads, cache_dir))
        self.precision = sessions["recognizer"].precision
        self._close = weakref.finalize(self, _close_all, list(sessions.values()))
        manifest = bundle.manifest
        networks = {
            role: Network(sessions[role].run, spec.height, spec.width)
            for role, spec in manifest.networks.items()
        }
        self.pipeline = Pipeline.assemble(
            networks,
            Alphabet(manifest.alphabet),
            manifest.networks["recognizer"].decoder,
            grammar,
            settings or manifest.reader_settings(),
        )
        self._original: PlateReader | None = None
        folder = None if model is None else bundle.folder.resolve()
        self._opened_with = folder, self.backend, self.precision, threads, None
        self._cache_dir = cache_dir

    def __getstate__(self) -> tuple[Any, ...]:
        """A pickle holds no weights: whoever loads it opens the same bundle's folder."""
        return self._opened_with, self._cache_dir, self.settings, self.pipeline.decoder

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        arguments, cache_dir, settings, decoder = state
        PlateReader.__init__(self, *arguments, cache_dir=cache_dir, settings=settings)
        self.pipeline = dataclasses.replace(self.pipeline, decoder=decoder)

    @property
    def settings(self) -> ReaderSettings:
        return self.pipeline.settings

    def with_settings(self, **changes: Any) -> "PlateReader":
        """A reader with these fields of its settings changed, on the same loaded networks.

        Closing either reader closes both.
        """
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.pipeline = self.pipeline.with_settings(replace(self.settings, **changes))
        other._original = self  # whose last reference would otherwise free the networks
        return other

    @finishes_before_exit
    def read(self, frame: ImageLike, top_k: int = 1, roi: Box | None = None) -> list[Plate]:
        """Every plate in a scene or a tight crop, best first. `roi` is x0, y0, x1, y1 to search."""
        self._check_call(top_k)
        return frames.read_frame(self.pipeline, load_grey(frame), top_k, roi)

    @finishes_before_exit
    def detect(self, frame: ImageLike, roi: Box | None = None) -> list[Detection]:
        """The places in a scene that look like plates, best first, with none of them read."""
        self._check_call()
        return frames.detect(self.pipeline, load_grey(frame), roi)

    @finishes_before_exit
    def read_boxes(
        self, frame: ImageLike, boxes: Sequence[Box], top_k: int = 1
    ) -> list[Plate | None]:
        """The plate in each x0, y0, x1, y1 of a scene, from `detect` or any other detector."""
        self._check_call(top_k)
        return frames.read_boxes(self.pipeline, load_grey(frame), boxes, top_k)

    def read_plate(self, crop: ImageLike, top_k: int = 1) -> Plate | None:
        """Read a localised plate: a BGR or grey array, a path, or bytes. None if no plate."""
        return self.read_plates([crop], top_k)[0]

    @finishes_before_exit
    def read_plates(self, crops: Iterable[ImageLike], top_k: int = 1) -> list[Plate | None]:
        """Read many localised plates, in batches. The results are in the order given."""
        self._check_call(top_k)
        if isinstance(crops, list) and len(crops) <= FEWEST:
            return list(self.pipeline.read(map(load_grey, crops), top_k))
        lone_array = isinstance(crops, np.ndarray) and (
            crops.ndim < 3 or crops.shape[2:] in ((1,), (3,), (4,))
        )
        if lone_array or isinstance(crops, str | bytes | os.PathLike):
            raise ImageError("read_plates takes a list of crops; for one, call read_plate")

        def read(share: list[ImageLike]) -> list[Plate | None]:
            return list(self.pipeline.read(load_share(share), top_k))

        shares: Iterable[list[Any]]
        if isinstance(crops, Sequence):
            shares = in_shares(crops, self.threads)
        else:  # a generator may reuse its buffer or delete its file, so each is taken as it comes
            shares = in_batches(load_grey(crop).copy() for crop in crops)
        return list(chain.from_iterable(map_in_order(read, shares, self.threads)))

    def _check_call(self, top_k: int = 1) -> None:
        if not 1 <= top_k <= MAX_TOP_K:
            raise ValueError(f"top_k must be from 1 to {MAX_TOP_K}, not {top_k}")
        if not self._close.alive:
            raise BackendError("the reader is closed")

    def close(self) -> None:
        """Free the networks and any GPU memory now, instead of with the last reference."""
        self._close()

    def __enter__(self) -> "PlateReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"PlateReader(backend={self.backend!r}, precision={self.precision!r})"


def _close_all(sessions: list[Session]) -> None:
    for session in sessions:
        session.close()
