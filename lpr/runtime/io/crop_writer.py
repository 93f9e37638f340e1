"""Crops, their frames and a draft label file, for a person to correct and then train on."""

import codecs
import csv
import io
import logging
import threading
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2

from lpr.runtime.arrays import Array
from lpr.runtime.io.csv_files import as_cell
from lpr.runtime.io.files import Folder, append_whole, write_atomically
from lpr.runtime.pipeline.boxes import Box, clipped, cut_out

UNREAD = "?"
"""The text of what may be a plate, but was not read. Training leaves it out."""
FRAME_PATH, FRAME_BOX = "frame_path", ("frame_x", "frame_y", "frame_w", "frame_h")
_COLUMNS = ("image_path", "plate_text", "confidence", "source", FRAME_PATH, *FRAME_BOX)
_FRAMES = "frames"
log = logging.getLogger(__name__)


class Draft(NamedTuple):
    """A plate as it was read, for someone to correct."""

    text: str = UNREAD
    confidence: float = 0.0
    box: Box | None = None
    """In its frame."""


class CropWriter:
    """Each has its own label file, so earlier corrections are safe. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._crops, self._lock = Folder(folder), threading.Lock()
        self._frames: Folder | None = None
        self._table: Path | None = None
        self._checksum = 0
        """Of the label file as it was written, which shows whether anyone has changed it."""

    def add_crop(self, crop: Array, draft: Draft, source: str) -> None:
        """A crop that came with no frame."""
        self._add([(crop, draft)], source, None)

    def add_frame(self, frame: Array, drafts: Sequence[Draft], source: str) -> None:
        """A frame with all of its plates. One with none gets a row too, in case one was missed."""
        crops = [(cut_out(frame, draft.box), draft) for draft in drafts if draft.box]
        self._add([(crop, draft) for crop, draft in crops if crop.size], source, frame)

    def close(self) -> None:
        """Puts the least sure rows first, unless someone is already correcting the file."""
        with self._lock:
            if not self._table or not self._table.exists():
                return
            if zlib.crc32(written := self._table.read_bytes()) != self._checksum:
                return
            header, *rows = csv.reader(written.decode("utf-8-sig").split("\r\n")[:-1])
            rows.sort(key=lambda row: float(row[_COLUMNS.index("confidence")]))
            # Without this mark, Excel takes the file for another encoding and spoils the texts.
            mark = b"" if all(row[1].isascii() for row in rows) else codecs.BOM_UTF8
            write_atomically(self._table, ordered := mark + _as_csv([header, *rows]))
            self._checksum = zlib.crc32(ordered)

    def _add(self, crops: Sequence[tuple[Array, Draft]], source: str, frame: Array | None) -> None:
        """All of the files and rows, or on a full disk none."""
        encoded = [cv2.imencode(".png", crop)[1].tobytes() for crop, _ in crops]
        scene = None if frame is None else cv2.imencode(".jpg", frame)[1].tobytes()
        files: list[Path] = []
        with self._lock:
            try:
                # Named by number: a text in the name would outlive its correction.
                files.extend(self._crops.write("crop", ".png", data) for data in encoded)
                names, frame_name = [file.name for file in files], ""
                if scene is not None:
                    self._frames = self._frames or Folder(self.folder / _FRAMES)
                    files.append(self._frames.write("frame", ".jpg", scene))
                    frame_name = f"{_FRAMES}/{files[-1].name}"
                drafts = list(zip(names, (draft for _, draft in crops), strict=True))
                rows = [
                    (name, draft.text, draft.confidence, source, frame_name, *_cells(draft, frame))
                    for name, draft in drafts or [("", Draft())]
                ]
                self._append(rows)
            except OSError:
                for file in files:
                    file.unlink(missing_ok=True)
                raise

    def _append(self, rows: Sequence[Sequence[object]]) -> None:
        if not self._table or not self._table.exists():
            self._table = self._crops.write("labels", ".csv", header := _as_csv([_COLUMNS]))
            self._checksum = zlib.crc32(header)
            log.info("the labels to correct are in %s", self._table)
        append_whole(self._table, data := _as_csv([list(map(as_cell, row)) for row in rows]))
        self._checksum = zlib.crc32(data, self._checksum)


def _cells(draft: Draft, frame: Array | None) -> Sequence[object]:
    if frame is None or draft.box is None:
        return [""] * len(FRAME_BOX)
    x0, y0, x1, y1 = clipped(draft.box, frame.shape)
    return x0, y0, x1 - x0, y1 - y0


def _as_csv(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
