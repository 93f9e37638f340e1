"""Pictures for people to look at, and videos, with their plates drawn on."""

import base64
from collections.abc import Sequence
from pathlib import Path

import cv2

from lpr.runtime.arrays import Array
from lpr.runtime.io.captions import draw_caption
from lpr.runtime.io.files import Folder, name_for_opencv
from lpr.runtime.io.tables import printable
from lpr.runtime.pipeline.preprocess import shrink
from lpr.runtime.results import Plate

_GREEN = (80, 230, 80)


def as_base64(pixels: Array, longest_side: int) -> str:
    """A JPEG, for an event or a page to carry."""
    _, encoded = cv2.imencode(".jpg", shrink(pixels, longest_side), [cv2.IMWRITE_JPEG_QUALITY, 85])
    return base64.b64encode(encoded.tobytes()).decode()


def draw_plates(pixels: Array, plates: Sequence[Plate]) -> Array:
    """A copy of a BGR picture with each plate's box, text and confidence."""
    drawn = pixels.copy()
    scale = max(drawn.shape[1] / 1400, 0.4)
    thickness = max(round(2 * scale), 1)
    for plate in plates:
        x0, y0, x1, y1 = plate.box
        label = f"{plate.text} {plate.confidence:.2f}" + ("" if plate.whole else " partial")
        cv2.rectangle(drawn, (x0, y0), (x1, y1), _GREEN, thickness)
        ink = draw_caption(label, scale)[: len(drawn), : drawn.shape[1], None]
        height, width = ink.shape[:2]
        x = max(min(x0, drawn.shape[1] - width), 0)
        y = max(min(y0, len(drawn)) - height, 0)
        drawn[y : y + height, x : x + width] = (1 - ink / 255) * _GREEN
    return drawn


class Annotator:
    """Writes into a folder, and never over a file that is there."""

    def __init__(self, folder: Path) -> None:
        self._folder = Folder(folder)

    def save_picture(self, stem: str, pixels: Array, plates: Sequence[Plate]) -> None:
        encoded = cv2.imencode(".jpg", draw_plates(pixels, plates))[1]
        self._folder.write(stem, ".jpg", encoded.tobytes())

    def video(self, stem: str, rate: float) -> "AnnotatedVideo":
        return AnnotatedVideo(self._folder, stem, rate)


class AnnotatedVideo:
    """`add` never fails, so the reading goes on. `close` raises OSError if the file is spoilt."""

    def __init__(self, folder: Folder, stem: str, rate: float) -> None:
        self._folder, self._stem, self._rate = folder, stem, rate
        self._writer, self._frames = cv2.VideoWriter(), 0
        self._path: Path | None = None
        self._error: OSError | None = None

    def add(self, pixels: Array, plates: Sequence[Plate]) -> None:
        if not self._frames:
            self._open((pixels.shape[1], len(pixels)))
        self._frames += 1
        if self._writer.isOpened():
            drawn = draw_plates(pixels, plates)
            same_size = drawn.shape[1::-1] == self._size  # or OpenCV would skip the frame
            self._writer.write(drawn if same_size else cv2.resize(drawn, self._size))

    def close(self) -> None:
        self._writer.release()
        if self._error:
            raise self._error
        # OpenCV reports no failed write, so the file is opened again to see that it is all there.
        if self._path and _count_frames(self._path) < self._frames:
            self._path.unlink(missing_ok=True)
            raise OSError(f"{printable(self._path.name)} could not be written; is the disk full?")

    def _open(self, size: tuple[int, int]) -> None:
        self._size = size
        try:
            self._path = self._folder.claim(self._stem, ".mp4")
            with name_for_opencv(self._path) as name:
                self._writer.open(name, cv2.VideoWriter.fourcc(*"mp4v"), self._rate, size)
        except OSError as error:
            self._error = error


def _count_frames(path: Path) -> float:
    with name_for_opencv(path) as name:
        return cv2.VideoCapture(name, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT)
