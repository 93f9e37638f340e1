"""Arrays, files and encoded bytes, as grey pictures."""

import io
import math
import os
import select
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.errors import ImageError
from lpr.runtime.io.decoding import check_size, decode

ImageLike = np.ndarray | str | os.PathLike[str] | bytes | bytearray | memoryview

SUFFIXES = frozenset(".jpg .jpeg .jfif .png .bmp .tif .tiff .webp .ppm .pgm .heic .heif".split())
_PIPE_WAIT = 1.0
"""Seconds for a program that was started at the same time to open its end of a pipe."""


class Encoded(NamedTuple):
    """A file's bytes, and what errors call it."""

    data: bytes | bytearray | memoryview
    name: str
    max_memory: float = math.inf
    """It is refused if decoding it would take more bytes than this."""


def load_grey(image: ImageLike | Encoded) -> Grey:
    """A BGR, BGRA or grey array, a path, or a file's bytes, as one grey picture."""
    pixels = _load(image, colour=False)
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


def load_bgr(image: ImageLike | Encoded) -> Array:
    pixels = _load(image, colour=True)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels[..., :3]


def _load(image: ImageLike | Encoded, colour: bool) -> Array:
    """An array keeps its channels. A file is decoded to grey, unless `colour` is wanted."""
    if isinstance(image, np.ndarray):
        return _from_array(image)
    if isinstance(image, bytes | bytearray | memoryview):
        image = Encoded(image, "image bytes")
    if isinstance(image, Encoded):
        buffer = io.BufferedReader(io.BytesIO(image.data))
        return decode(buffer, image.name, colour, image.max_memory)
    if not isinstance(image, str | os.PathLike):
        raise ImageError(f"expected an array, a path or encoded bytes, got {type(image).__name__}")
    try:
        with open(image, "rb", opener=_open_without_hanging) as file:
            return decode(file, os.fspath(image), colour)
    except OSError as error:
        raise ImageError(f"{os.fspath(image)}: {error.strerror}") from error


def find_files(folder: str | Path, suffixes: frozenset[str] = SUFFIXES) -> Iterator[str]:
    """The pictures in a folder and below, in name order. Hidden and other files are passed over.

    It raises last, for folders that could not be listed or if there was no picture at all.
    """
    errors: list[OSError] = []
    found = False
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes:
                found = True
                yield os.path.join(parent, name)
    if errors:
        raise ImageError("; ".join(f"{error.filename}: {error.strerror}" for error in errors))
    if not found:
        raise ImageError(f"{folder}: no pictures in this folder")


def _from_array(array: Array) -> Array:
    if array.dtype != np.uint8:
        raise ImageError(f"array of {array.dtype}: scale it to 0-255 and use .astype('uint8')")
    if not array.size:
        raise ImageError(f"empty array of shape {array.shape}: check the crop's coordinates")
    if array.ndim != 2 and array.shape[2:] not in ((1,), (3,), (4,)):
        raise ImageError(
            f"array of shape {array.shape}: expected height x width (x 3, in BGR order)"
        )
    check_size(array.shape[1], array.shape[0], "array")
    return np.ascontiguousarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _open_without_hanging(path: str, flags: int) -> int:
    """A plain open waits for ever on a named pipe that nothing writes to. This finds it empty."""
    if not stat.S_ISFIFO(os.stat(path).st_mode):
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    select.select([descriptor], [], [], _PIPE_WAIT)
    os.set_blocking(descriptor, True)
    return descriptor
