"""A bundle: a folder of ONNX graphs and checkpoints, described by manifest.json."""

import hashlib
import logging
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from lpr.runtime.errors import ModelError
from lpr.runtime.pipeline.crop_filter import CropFilter
from lpr.runtime.settings import ReaderSettings
from lpr.runtime.text import fixed_length
from lpr.runtime.text.alphabet import Alphabet
from lpr.runtime.text.grammar import Grammar, Regions, StoredRegion, load_grammar

FORMAT_VERSION = 3
"""From 2, a network's output may end in flags, and EAST's cells may be 8 pixels a side.
From 3, the manifest has a region."""
MANIFEST = "manifest.json"
BUILT_IN = Path(__file__).parent.parent / "models" / "default"
DECODERS = {
    "rows": ("east-quad",),
    "recognizer": ("ctc", fixed_length.KIND),
    "plates": ("east-quad",),
}
"""Each network's role, and the kinds of output that it may give."""
INPUT, OUTPUT = "images", "output"
"""The tensor names in every graph."""
OWN_REGION = "auto"
FIRST_REGION = StoredRegion("my")
"""That of a bundle or a checkpoint which names none."""
TENSORRT_INT8 = "int8-tensorrt"
"""Graphs are named by precision, but TensorRT needs another form of INT8 than a CPU does."""
log = logging.getLogger(__name__)


class _Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of manifest.json. Its fields' types are checked as it is read."""


class StoredFile(_Record, frozen=True):
    name: str
    """A plain file name, in the bundle's folder."""
    sha256: str


class NetworkSpec(_Record, frozen=True):
    architecture: str
    """The name that `lpr-train --arch` takes."""
    decoder: str
    """The kind of output that it gives: one of DECODERS for its role."""
    height: int
    """Of its input, in pixels."""
    width: int
    files: dict[str, StoredFile]
    """By kind: a graph's name, "checkpoint", "reference-input" or "reference-output"."""


class Manifest(_Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    alphabet: str
    """The recogniser's characters, in class order."""
    region: StoredRegion = FIRST_REGION
    """Whose formats to prefer, unless the reader is given another."""
    row_threshold: float
    """This and the next two suit these weights. `ReaderSettings` explains them."""
    plate_cell_score: float = msgspec.field(name="plate_threshold")
    crop_filter: CropFilter
    networks: dict[str, NetworkSpec]
    """By role."""
    calibration: dict[str, Any]
    """How the INT8 graphs were made. It is a record, and reading does not use it."""
    parity: dict[str, dict[str, Any]]
    """By graph: how it read beside eager PyTorch at export, and whether it `passed`."""

    def __post_init__(self) -> None:
        self.reader_settings()  # raises for a threshold that is out of range

    def reader_settings(self) -> ReaderSettings:
        return ReaderSettings(
            row_threshold=self.row_threshold,
            plate_cell_score=self.plate_cell_score,
            crop_filter=self.crop_filter,
        )

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"

    def stored_files(self) -> list[StoredFile]:
        return [file for spec in self.networks.values() for file in spec.files.values()]


class _Versioned(msgspec.Struct):
    """The one field that a manifest of any format has."""

    format_version: int


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder}: not a bundle (no {MANIFEST}); lpr-export makes one")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format_version) > FORMAT_VERSION:
            raise ModelError(
                f"{folder}: bundle format {version} is newer than this release reads"
                f" ({FORMAT_VERSION}); upgrade lpr-edge"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise ModelError(f"{path}: damaged manifest ({error})") from error
    for role, decoders in DECODERS.items():
        if role not in manifest.networks:
            raise ModelError(f"{path}: damaged manifest (it has no {role} network)")
        if (found := manifest.networks[role].decoder) not in decoders:
            raise ModelError(f"{path}: this release has no {found!r} decoder for {role}")
    for file in manifest.stored_files():
        if not re.fullmatch(r"\w[\w.-]*", file.name):
            raise ModelError(f"{path}: {file.name!r} is not a plain file name")
    return manifest


class Bundle:
    """Opening one checks every file against its hash."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = BUILT_IN if folder is None else Path(folder)
        self.manifest = read_manifest(self.folder)
        for file in self.manifest.stored_files():
            path = self.folder / file.name
            try:
                digest = hashlib.sha256(path.read_bytes()).hexdigest()
            except OSError as error:
                raise ModelError(f"{path}: {error.strerror}; copy the whole bundle") from error
            if digest != file.sha256:
                raise ModelError(
                    f"{path}: changed since the export (its hash differs); export again"
                )

    def grammar(self, region: Regions | None) -> Grammar | None:
        """The formats of `region`, where OWN_REGION stands for those that these weights suit."""
        grammar = load_grammar(self.manifest.region if region == OWN_REGION else region)
        if grammar and all(map(self._lacks, (entry.characters for entry in grammar.formats))):
            log.warning(
                "these weights cannot read %s, which the region has; lpr-train can teach them",
                self._lacks(grammar.characters)[:40],
            )
        return grammar

    def _lacks(self, characters: str) -> str:
        return Alphabet(self.manifest.alphabet).unknown(characters)

    def has(self, kind: str) -> bool:
        return all(kind in spec.files for spec in self.manifest.networks.values())

    def passes(self, graph: str) -> bool:
        """Whether the parity record lets `auto` choose this graph."""
        return self.has(graph) and self.manifest.parity.get(graph, {}).get("passed") is True

    def path(self, role: str, kind: str) -> Path:
        if not self.has(kind):
            raise ModelError(f"{self.folder}: has no {kind} graph; export it with --precision")
        return self.folder / self.manifest.networks[role].files[kind].name
