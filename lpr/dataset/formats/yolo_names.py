"""The names of YOLO's classes, which are in a file apart from the boxes."""

from pathlib import Path

from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import read_lines

NAME_FILES = ("classes.txt", "_darknet.labels", "*.names", "*.yaml", "*.yml")
_HIGHEST = 2
"""Folders above the one given. A set's data.yaml is two above train/labels."""


def class_names(folder: Path, root: Path) -> dict[int, str]:
    """From the nearest such file: in `folder`, above it up to `root`, or a little above that."""
    folder, root = folder.resolve(), root.resolve()
    inside = len(folder.parts) - len(root.parts)
    for height, each in enumerate([folder, *folder.parents][: inside + _HIGHEST + 1]):
        # Above what was given, any other file is likely to belong to something else.
        patterns = NAME_FILES if height <= inside else ("data.yaml",)
        for file in (file for pattern in patterns for file in sorted(each.glob(pattern))):
            if names := _read(file):
                return names
    return {}


def _read(file: Path) -> dict[int, str]:
    lines = read_lines(file)
    if file.suffix not in (".yaml", ".yml"):
        return dict(enumerate(filter(None, map(str.strip, lines))))
    import yaml

    try:
        fields = yaml.safe_load("".join(lines))
        names = fields.get("names", ()) if isinstance(fields, dict) else ()
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): str(name) for number, name in pairs}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise DataError(f"{file}: its `names` cannot be read ({error})") from error
