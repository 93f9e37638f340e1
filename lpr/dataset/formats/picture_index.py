"""Finding the picture that an annotation names. Tools write paths from where they were run."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from lpr.runtime.errors import DataError, ImageError
from lpr.runtime.io.images import find_files


class PictureIndex:
    """The pictures in a folder and below. They are listed only if they are needed."""

    def __init__(self, folder: Path, pictures: Sequence[Path] | None = None) -> None:
        self._folder, self._given = folder, pictures
        self.named: set[Path] = set()
        """Those that have been asked for."""

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        try:
            pictures = self._given or list(map(Path, find_files(self._folder)))
        except ImageError:  # each picture that is asked for is then reported as missing
            pictures = []
        by_stem = defaultdict(list)
        for picture in pictures:
            by_stem[picture.stem.lower()].append(picture)
        return by_stem

    def at(self, place: str, file: Path, written: str) -> Path:
        """The picture at a path that is relative to `file`, or is a bare name."""
        path = file.parent / written.replace("\\", "/")
        if path.is_file():
            return self._note(path)
        if set(written) & set("/\\"):
            raise DataError(f"{place}: no image {written!r} (paths are relative to this file)")
        return self.find(place, file, written)

    def find(self, place: str, file: Path, written: str) -> Path:
        """The same, or else the picture whose path ends most like it."""
        path = PurePosixPath(written.replace("\\", "/"))
        if (beside := file.parent / path).is_file():
            return self._note(beside)
        alike = self._by_stem.get(path.stem.lower(), [])
        found = [picture for picture in alike if picture.name.lower() == path.name.lower()]
        if not path.suffix:  # CVAT's frames are named with none
            found = alike
        if not found:
            raise DataError(f"{place}: no image {written!r} in {self._folder}")
        return self._nearest(place, file, path.parent, found)

    def with_name_of(self, file: Path) -> Path | None:
        """The picture that a file of its own labels, if there is one."""
        stem = file.stem.lower()
        found = self._by_stem.get(stem) or self._by_stem.get(stem.removeprefix("gt_"))
        return self._nearest(str(file), file, PurePosixPath(), found) if found else None

    def _nearest(self, place: str, file: Path, folders: PurePosixPath, found: list[Path]) -> Path:
        def distance(picture: Path) -> tuple[int, bool, int]:
            parts = set(picture.parent.parts)
            in_its_split = picture.parent.name in file.stem  # instances_val.json and val/
            apart = len(parts ^ set(file.parent.parts))
            return len(set(folders.parts) - parts), not in_its_split, apart

        picture, *rivals = sorted(found, key=distance)
        if rivals and distance(rivals[0]) == distance(picture):
            raise DataError(f"{place}: it could label {picture} or {rivals[0]}; rename one")
        return self._note(picture)

    def _note(self, picture: Path) -> Path:
        self.named.add(picture)
        return picture
