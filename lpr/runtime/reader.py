"""PlateReader, the way in from Python."""

import dataclasses
import os
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from lpr.runtime.backends.base import Options, Session
from lpr.runtime.backends.selection import choose
from lpr.runtime.bundle import OWN_REGION, Bundle
from lpr.runtime.errors import BackendError, ImageError
from lpr.runtime.io.images import ImageLike, load_grey
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.network import Network
from lpr.runtime.results import Detection, Plate
from lpr.runtime.settings import ReaderSettings
from lpr.runtime.shutdown import finishes_before_exit
from lpr.runtime.text.alphabet import Alphabet
from lpr.runtime.text.decoder import MAX_TOP_K, Decoder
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
            role: Network(sessions[role].run, spec.height, spec.width, sessions[role].any_size)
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
        self._model = None if model is None else bundle.folder.resolve()
        self._cache_dir = cache_dir

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds no weights: whoever loads it opens the same bundle's folder."""
        return _reopened, (self._arguments(), self.pipeline.decoder)

    def on_one_thread(self) -> "PlateReader":
        """This reader if it computes on one thread, and otherwise a new one like it that does."""
        if self.threads == 1:
            return self
        return _reopened(self._arguments() | {"threads": 1}, self.pipeline.decoder)

    def _arguments(self) -> dict[str, Any]:
        return {
            "model": self._model,
            "backend": self.backend,
            "precision": self.precision,
            "threads": self.threads,
            "cache_dir": self._cache_dir,
            "settings": self.settings,
        }

    @property
    def settings(self) -> ReaderSettings:
        return self.pipeline.settings

    def with_settings(self, **changes: Any) -> "PlateReader":
        """A reader with these fields of its settings changed, on the same loaded networks.

        Closing either reader closes both.
        """
        other = object.__new__(type(self))  # copy.copy would load the networks again
        vars(other).update(vars(self))
        other.pipeline = self.pipeline.with_settings(replace(self.settings, **changes))
        other._original = self  # whose last reference would otherwise free the networks
        return other

    @finishes_before_exit
    def read(self, frame: ImageLike, top_k: int = 1, roi: Box | None = None) -> list[Plate]:
        """Every plate in a scene or a tight crop, best first. `roi` is x0, y0, x1, y1 to search."""
        self.check_call(top_k)
        return frames.read_frame(self.pipeline, load_grey(frame), top_k, roi)

    @finishes_before_exit
    def detect(self, frame: ImageLike, roi: Box | None = None) -> list[Detection]:
        """The places in a scene that look like plates, best first, with none of them read."""
        self.check_call()
        return frames.detect(self.pipeline, load_grey(frame), roi)

    @finishes_before_exit
    def read_boxes(
        self, frame: ImageLike, boxes: Sequence[Box], top_k: int = 1
    ) -> list[Plate | None]:
        """The plate in each x0, y0, x1, y1 of a scene, from `detect` or any other detector."""
        self.check_call(top_k)
        return frames.read_boxes(self.pipeline, load_grey(frame), boxes, top_k)

    def read_plate(self, crop: ImageLike, top_k: int = 1) -> Plate | None:
        """Read a localised plate: a BGR or grey array, a path, or bytes. None if no plate."""
        return self.read_plates([crop], top_k)[0]

    @finishes_before_exit
    def read_plates(self, crops: Iterable[ImageLike], top_k: int = 1) -> list[Plate | None]:
        """Read many localised plates, in batches. The results are in the order given."""
        self.check_call(top_k)
        lone_array = isinstance(crops, np.ndarray) and (
            crops.ndim < 3 or crops.shape[2:] in ((1,), (3,), (4,))
        )
        if lone_array or isinstance(crops, str | bytes | os.PathLike):
            raise ImageError("read_plates takes a list of crops; for one, call read_plate")
        greys = map(load_grey, crops)
        # A generator may reuse its buffer for the next crop, before the batch is read.
        owned = greys if isinstance(crops, Sequence) else (grey.copy() for grey in greys)
        return list(self.pipeline.read(owned, top_k))

    def check_call(self, top_k: int = 1) -> None:
        """For whoever is about to run `pipeline`: it raises if the reader is closed."""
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


def _reopened(arguments: dict[str, Any], decoder: Decoder) -> PlateReader:
    """The decoder holds the region's formats, so their files need not be on this machine."""
    reader = PlateReader(**arguments, region=None)
    reader.pipeline = dataclasses.replace(reader.pipeline, decoder=decoder)
    return reader


def _close_all(sessions: list[Session]) -> None:
    for session in sessions:
        session.close()
