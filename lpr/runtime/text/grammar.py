"""A region's plate formats, read from a data file."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Annotated

import msgspec

from lpr.runtime.errors import DataError
from lpr.runtime.text.alphabet import LATIN_TWIN, TWINS
from lpr.runtime.text.patterns import as_regex, characters_of, parse

REGIONS = Path(__file__).parent / "regions"
NO_REGION = "none"
_LOOK_ALIKE = {"O": "0", "0": "O", "I": "1", "1": "I"}
_RESPELLINGS = [
    str.maketrans(LATIN_TWIN),
    *(str.maketrans({latin: letter for letter, latin in script.items()}) for script in TWINS),
]
"""Into Latin, Cyrillic and Greek."""
_MOST_SWAPS = 3
"""A text that needs more to fit is likelier in another format, and the search grows as a power."""

Regions = str | Path | Sequence[str | Path]


class Format(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A pattern for the plate as printed, and in which colours and how often training draws it."""

    pattern: str
    kind: str = "ordinary"
    share: Annotated[float, msgspec.Meta(ge=0, le=1e12)] = 1.0

    def __post_init__(self) -> None:
        try:
            parse(self.pattern)
        except ValueError as error:
            raise ValueError(f"in the pattern {self.pattern}: {error}") from None

    @property
    def characters(self) -> str:
        return characters_of(parse(self.pattern))


class StoredRegion(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A region as checkpoints and bundles carry it, so that they need no region file."""

    name: str
    """Built-in names or files' names, with commas between; or NO_REGION."""
    formats: tuple[Format, ...] = ()
    """Empty if all the names are built in: those formats improve with each release."""


class _RegionFile(msgspec.Struct):
    formats: list[Format] = []
    includes: list[str] = []


class Grammar:
    """Tells whether a read has one of the formats of a region, or of several."""

    def __init__(self, region: Regions | StoredRegion) -> None:
        """`region` is a built-in name, a JSON file, or several: as "my,sg" or in a list."""
        if isinstance(region, StoredRegion) and region.formats:
            self.formats, self.stored = list(region.formats), region
        else:
            files = _files_of(region.name if isinstance(region, StoredRegion) else region)
            self.formats = [entry for path in files for entry in _read_formats(path)]
            names = (path.stem if path.parent == REGIONS else path.name for path in files)
            built_in = all(path.parent == REGIONS for path in files)
            self.stored = StoredRegion(",".join(names), () if built_in else tuple(self.formats))
        regexes = (as_regex(parse(entry.pattern)) for entry in self.formats)
        self._any = re.compile("|".join(f"(?:{regex})" for regex in regexes), re.IGNORECASE)
        self._respellings = _RESPELLINGS if LATIN_TWIN.keys() & set(self.characters) else []

    @property
    def pattern(self) -> str:
        """A regular expression, blind to case, for the whole of any text in a format."""
        return self._any.pattern

    @property
    def characters(self) -> str:
        return "".join(sorted({c for entry in self.formats for c in entry.characters}))

    def accepts(self, text: str) -> bool:
        return self._any.fullmatch(text) is not None

    def look_alikes(self, text: str) -> list[str]:
        """The texts in a format that take the fewest swaps of O with 0 and of I with 1.

        Or, where the formats have Cyrillic or Greek letters, the text in another script.
        """
        if in_one_script := {t for t in map(text.translate, self._respellings) if self.accepts(t)}:
            return sorted(in_one_script)
        places = [i for i, character in enumerate(text) if character in _LOOK_ALIKE]
        for count in range(1, _MOST_SWAPS + 1):
            texts = (_swapped(text, chosen) for chosen in combinations(places, count))
            if found := list(filter(self.accepts, texts)):
                return found
        return []


def _swapped(text: str, places: Sequence[int]) -> str:
    for i in places:
        text = text[:i] + _LOOK_ALIKE[text[i]] + text[i + 1 :]
    return text


def built_in_regions() -> list[str]:
    return sorted(path.stem for path in REGIONS.glob("*.json"))


def _files_of(region: Regions) -> list[Path]:
    if not isinstance(region, str | Path):
        if not (files := [path for one in region for path in _files_of(one)]):
            raise DataError("the list of regions is empty; give None for no region")
        return files
    name = str(region).strip()
    if name.lower() in built_in_regions():
        return [REGIONS / f"{name.lower()}.json"]
    if Path(name).is_file():  # before splitting, since a file's name may hold a comma
        return [Path(name)]
    if "," in name:
        return _files_of(name.split(","))
    names = ", ".join(built_in_regions())
    raise DataError(f"unknown region {name!r}: give {names}, none or a JSON file")


def _read_formats(path: Path) -> list[Format]:
    try:
        file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_RegionFile, strict=False)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        advice = r"; JSON needs each backslash twice, as in \\d" if "escape" in str(error) else ""
        raise DataError(f"{path}: not a region file ({error}){advice}") from error
    included = [name.strip().lower() for name in file.includes]
    if unknown := set(included) - set(built_in_regions()):
        raise DataError(f"{path}: it includes {min(unknown)!r}, which is no built-in region")
    if not file.formats and not included:
        raise DataError(f"{path}: not a region file (it has no `formats`)")
    return file.formats + [
        entry for name in included for entry in _read_formats(REGIONS / f"{name}.json")
    ]


def load_grammar(region: Regions | StoredRegion | None) -> Grammar | None:
    """None for no region, which may also be written "none"."""
    if region is None or region == StoredRegion(NO_REGION) or str(region).lower() == NO_REGION:
        return None
    return Grammar(region)


def as_stored(grammar: Grammar | None) -> StoredRegion:
    return grammar.stored if grammar else StoredRegion(NO_REGION)
