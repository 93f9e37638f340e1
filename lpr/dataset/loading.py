"""A labelled set from a file or a folder, whichever format it has."""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from lpr.dataset.formats.classes import with_only_plates
from lpr.dataset.formats.coco import is_coco, read_coco
from lpr.dataset.formats.file_names import read_names
from lpr.dataset.formats.label_studio import is_label_studio, read_tasks
from lpr.dataset.formats.marks import Annotated, MarkedFrame, UnknownFormatError
from lpr.dataset.formats.paddle import read_list
from lpr.dataset.formats.picture_index import PictureIndex
from lpr.dataset.formats.tables import has_header, read_label_table
from lpr.dataset.formats.text_files import read_label_files
from lpr.dataset.formats.xml_files import read_xml
from lpr.dataset.labels import Labelled, LabelledCrop, LabelledFrame, as_crops
from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import read_lines
from lpr.runtime.io.images import SUFFIXES, find_files

_KINDS = ((".csv", ".tsv"), (".txt",), (".json",), (".xml",))
"""A folder may have its labels in several formats. The first of these that has any is taken."""
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_NOT_READ = frozenset(
    [*_SPREADSHEETS, *".jsonl .ndjson .mat .tfrecord .parquet .pkl .lst .list".split()]
)
"""Other files that people keep labels in."""
_START_OF_READS = b'{"source": '
_SAVED_TOGETHER = 10
"""Seconds within which two files were copied or unpacked, and not edited in turn."""
_NOT_LABELS = ("characters_list", "classes", "readme", "license", "licence", "filestate")
"""By the part of the name before any dot. The last is PPOCRLabel's, and looks like a list."""
log = logging.getLogger(__name__)


class NoLabelsError(DataError):
    """A folder has no annotation file, and its pictures are not named for their plates."""


def load_labels(
    path: Path, plate_classes: Collection[str] = (), as_frames: bool = False
) -> Sequence[Labelled]:
    """From an annotation file, or from a folder's; else from the names of the folder's pictures.

    `as_frames` chooses where both crops and their frames are labelled.
    """
    if path.is_dir():
        found = _from_folder(path, as_frames)
    else:
        found = _from_files([path], PictureIndex(_home_of(path)), as_frames, None)
    crops = [label for label in found if isinstance(label, LabelledCrop)]
    frames = [label for label in found if isinstance(label, MarkedFrame)]
    if not found:
        raise DataError(f"{path}: no {'frame' if as_frames else 'picture'} in it has a label")
    return [*crops, *with_only_plates(frames, plate_classes)]


def load_crops(path: Path, plate_classes: Collection[str] = ()) -> list[LabelledCrop]:
    """Labelled crops, or the plates in labelled frames."""
    if not (crops := as_crops(load_labels(path, plate_classes))):
        raise DataError(f"{path}: it has boxes but no text, so only the plate finder can use it")
    return crops


def load_frames(path: Path, plate_classes: Collection[str] = ()) -> list[LabelledFrame]:
    labels = load_labels(path, plate_classes, as_frames=True)
    if len(frames := [label for label in labels if isinstance(label, LabelledFrame)]) < len(labels):
        raise DataError(f"{path}: it has crops, but frames with boxes are needed (x, y, w, h)")
    return frames


def _home_of(file: Path) -> Path:
    """Where its pictures are to be looked for. COCO and VOC keep them beside `annotations`."""
    folder = file.absolute().parent
    return folder.parent if folder.name.lower() in ("annotations", "labels") else file.parent


def _from_folder(folder: Path, as_frames: bool) -> Sequence[Annotated]:
    suffixes = SUFFIXES.union(_NOT_READ, *_KINDS)
    files = list(map(Path, find_files(folder, suffixes)))
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    if not images and not any(file.suffix.lower() in _KINDS[0] for file in files):
        raise DataError(f"{folder}: no pictures in this folder")
    pictures = PictureIndex(folder, images)
    others = [file for file in files if file.suffix.lower() in _NOT_READ]
    unknown = [_not_read(file) for file in others if not _holds_reads(file)]
    for kind in _KINDS:
        own = [file for file in files if file.suffix.lower() in kind]
        pairs = _pair_up(own, pictures) if ".txt" in kind else {}
        paired = set(pairs.values())
        rest = [file for file in own if file not in paired and not _is_known_as_other(file)]
        if pairs:
            labels = read_label_files(pairs, folder)
            if strays := [file for file in rest if file.stem not in ("train", "val", "test")]:
                log.warning("%s: no picture has this name, so it is left out", _first(strays))
        else:
            labels = _from_files(rest, pictures, as_frames, unknown)
        if labels or pictures.named:
            _report_unlabelled(images, pictures, unknown)
            return labels
    if unknown:
        raise unknown[0]
    try:
        return read_names(images)
    except DataError as error:
        raise NoLabelsError(str(error)) from error


def _is_known_as_other(file: Path) -> bool:
    return file.suffix.lower() == ".txt" and file.name.lower().split(".")[0] in _NOT_LABELS


def _holds_reads(file: Path) -> bool:
    """As lpr-read and the standalone example write them. They are a reader's, and no labels."""
    with file.open("rb") as opened:
        return opened.read(len(_START_OF_READS)) == _START_OF_READS


def _not_read(file: Path) -> DataError:
    return DataError(f"{file}: labels are not read from this kind of file; save it as CSV")


def _first(files: Sequence[Path]) -> str:
    return f"{files[0]} (and {len(files) - 1} more)" if files[1:] else str(files[0])


def _report_unlabelled(
    images: Sequence[Path], pictures: PictureIndex, unknown: Sequence[DataError]
) -> None:
    named = {picture.resolve() for picture in pictures.named}
    if others := [image for image in images if image.resolve() not in named]:
        cause = f"; {unknown[0]}" if unknown else ""
        log.warning(
            "%d pictures have no label, and are left out: %s is one%s",
            len(others),
            others[0],
            cause,
        )


def _pair_up(files: Iterable[Path], pictures: PictureIndex) -> dict[Path, Path]:
    """Each picture's own label file."""
    pairs: dict[Path, Path] = {}
    for file in files:
        if (image := pictures.with_name_of(file)) and pairs.setdefault(image, file) != file:
            raise DataError(f"{image}: both {pairs[image]} and {file} label it; remove one")
    return pairs


def _from_files(
    files: Sequence[Path], pictures: PictureIndex, as_frames: bool, unknown: list[DataError] | None
) -> list[Annotated]:
    """Files in no known format are noted in `unknown`, if it is given, and otherwise refused."""
    labels: list[Annotated] = []
    owners: dict[Path, tuple[Path, Annotated]] = {}
    for file in files:
        try:
            found = _read_file(file, pictures, as_frames)
        except UnknownFormatError as error:
            if unknown is None:
                raise
            unknown.append(error)
            continue
        for label in found:
            owner, earlier = owners.setdefault(label.path.resolve(), (file, label))
            if owner != file:
                raise DataError(f"{label.path}: both {owner} and {file} label it; give one file")
            if earlier is not label and _contradict(earlier, label):
                raise DataError(f"{file}: {label.path.name} has two different labels; keep one")
            labels.append(label)
    return labels


def _contradict(a: Annotated, b: Annotated) -> bool:
    if isinstance(a, LabelledCrop) and isinstance(b, LabelledCrop):
        return a.box == b.box and a.text != b.text
    return True


def _read_file(file: Path, pictures: PictureIndex, as_frames: bool) -> Sequence[Annotated]:
    suffix = file.suffix.lower()
    if suffix == ".xml":
        return read_xml(file, pictures)
    if suffix == ".json":
        return _read_json(file, pictures)
    if suffix in _NOT_READ:
        raise _not_read(file)
    if suffix == ".txt" and not has_header(file):
        return read_list(file, pictures)
    _refuse_if_corrected_elsewhere(file)
    return read_label_table(file, pictures, as_frames)


def _refuse_if_corrected_elsewhere(table: Path) -> None:
    """Spreadsheets urge saving a CSV in their own format, which leaves the CSV uncorrected."""
    for sheet in map(table.with_suffix, _SPREADSHEETS):
        if sheet.exists() and sheet.stat().st_mtime > table.stat().st_mtime + _SAVED_TOGETHER:
            raise DataError(
                f"{sheet} is newer than {table.name}, and is not read; save it as CSV UTF-8 over"
                " that file, or move it away"
            )


def _read_json(file: Path, pictures: PictureIndex) -> Sequence[Annotated]:
    try:
        fields = json.loads("".join(read_lines(file)))
    except (ValueError, RecursionError) as error:
        raise UnknownFormatError(f"{file}: not valid JSON ({error})") from error
    if is_coco(fields):
        return read_coco(file, fields, pictures)
    if is_label_studio(fields):
        return read_tasks(file, fields, pictures)
    raise UnknownFormatError(f"{file}: neither COCO's JSON nor Label Studio's")
