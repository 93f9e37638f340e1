"""PyTorch's reads in a file, for gating on a box that has no torch."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from lpr.dataset.pictures import Picture
from lpr.dataset.reads import Found, Read
from lpr.runtime.errors import DataError
from lpr.runtime.io.files import write_atomically

READS_VERSION = 2
"""Format 1 has no rival texts, and its confidences are of the text alone."""


class SavedReads(msgspec.Struct):
    format_version: int
    region: str
    reads: dict[str, Read]
    """By the picture's fingerprint."""

    def as_saved(self, picture: Picture) -> Picture:
        """A labelled crop is read as a frame if its saved read was made so, from its folder."""
        as_frame = replace(picture, localised=False)
        known = _fingerprint(picture) in self.reads
        return picture if known or picture.label is None else as_frame

    def of(self, pictures: Sequence[Picture], path: Path) -> list[Read]:
        """Pictures are matched by content, so they may have moved."""
        found = []
        for picture in pictures:
            if (read := self.reads.get(_fingerprint(picture))) is None:
                raise DataError(
                    f"{path}: has no read of {picture.name}; save them again, with the same options"
                )
            found.append(read)
        return found


def _fingerprint(picture: Picture) -> str:
    """Of the file, not its pixels: JPEG decoders differ between machines."""
    digest = hashlib.sha256(Path(str(picture.image)).read_bytes()).hexdigest()[:16]
    return f"{'crop' if picture.localised else 'frame'}/{digest}"


def _region_name(region: str | None) -> str:
    return ",".join(Path(one.strip()).name.lower() for one in str(region).split(","))


def save_reads(
    path: Path,
    pictures: Sequence[Picture],
    reads: Sequence[Read],
    region: str | None,
    version: int = READS_VERSION,
) -> None:
    def entry(found: Found) -> tuple[object, ...]:
        return found if version > 1 else found[:2]

    entries = {
        _fingerprint(picture): {text: entry(found) for text, found in read.items()}
        for picture, read in zip(pictures, reads, strict=True)
    }
    saved = {"format_version": version, "region": _region_name(region), "reads": entries}
    write_atomically(path, json.dumps(saved).encode())


def load_reads(path: Path, region: str | None) -> SavedReads:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > READS_VERSION:
            raise DataError(f"{path}: saved by a newer lpr-edge; upgrade this one")
        saved = msgspec.convert(fields, SavedReads)
    except DataError:
        raise
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise DataError(f"{path}: not a file from --save-reads ({error!r})") from error
    if saved.region != _region_name(region):
        raise DataError(f"{path}: saved with --region {saved.region}; give the same")
    return saved
