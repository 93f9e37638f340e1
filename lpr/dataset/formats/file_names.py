"""Pictures that are named for their plates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lpr.dataset.labels import LabelledCrop
from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import plate_text
from lpr.runtime.text.alphabet import bare_text

_COPY_MARK = re.compile(r"_.*| ?\(\d+\)$| - Copy.*")
_COUNTED = re.compile(
    r"(IMG|DSC[NF]?|PXL|IMAGE|FRAME|CROP|PHOTO|PLATE|CARS?|SNAPSHOT|CAMERA|CHANNEL|GATE|WORD"
    r"|CLASS|LABEL|TYPE|OBJECT|CATEGORY)\d+|CAM0?\d|CH0\d"
)
"""What cameras and tools call things that they number."""
_LONGEST = 12
"""Characters. A longer name is a date or a hash."""
_RUN = 3
"""So many numbers in a row are a counter, and not plates."""


def is_a_number(name: str) -> bool:
    """Whether it looks like a plate's number and nothing else."""
    text = bare_text(name)
    mixed = re.search(r"\d", text) and not text.isdigit()
    return (
        bool(mixed) and "_" not in name and len(text) <= _LONGEST and not _COUNTED.fullmatch(text)
    )


def read_names(images: Sequence[Path]) -> list[LabelledCrop]:
    """WXY1234.jpg, WXY 1234 (2).jpg and WXY1234_rear.jpg are all WXY1234."""
    crops, counters = [], defaultdict[str, set[int]](set)
    for image in images:
        name = _COPY_MARK.sub("", image.stem)
        text = plate_text(image, None, name, alphabet=None) if is_a_number(name) else ""
        if counted := re.fullmatch(r"(\D+)(\d+)", text):
            counters[counted[1]].add(int(counted[2]))
        if not text:
            raise _not_a_text(image)
        crops.append(LabelledCrop(image, text, by_name=True))
    if len(counters) == 1 and len(counts := counters.popitem()[1]) >= _RUN:
        dense = max(counts) - min(counts) < 2 * len(counts)
        if dense and len(counts) == len({crop.text for crop in crops}):
            raise _not_a_text(images[0])
    return crops


def _not_a_text(image: Path) -> DataError:
    return DataError(
        f"{image}: the folder has no label files, and this name is not a plate's text;"
        " name each picture like WXY1234_1.jpg, or add a CSV of image_path,plate_text"
    )
