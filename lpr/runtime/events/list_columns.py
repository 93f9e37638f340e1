"""Which of a list's columns hold its plates and its dates, by the headings that people write."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lpr.runtime.events.list_dates import is_date
from lpr.runtime.io.csv_files import column_name

DELIMITER = re.compile(r"[,;\t|]")
_PLATE = (
    "platetext plate plates platenumber plateno numberplate licenceplate licenseplate carplate"
    " carplateno vehicleplate registration registrationno regno vehicleno vehiclenumber carno"
    " noplat nomborplat nokenderaan"
).split()
"""Headings as `_bare` gives them. The first of these that a file has is its plate column."""


class DateColumn(NamedTuple):
    name: str
    synonyms: tuple[str, ...]
    """Bare headings that can mean nothing else. The first that a file has is taken."""
    doubtful: str
    """A pattern for headings that may mean it: "Pass expiry" does, "Road tax expiry" does not."""


START = DateColumn("valid_from", ("validfrom", "startdate"), r"(^|_)(from|starts?|mula)($|_)")
END = DateColumn(
    "valid_until",
    ("validuntil", "validto", "validtill", "expiry", "expirydate", "expires", "enddate"),
    r"expir|until|valid(ity)?$|(^|_)(to|till|thru|ends?|out|tamat|luput|hingga)($|_)",
)


def plate_heading(lines: Iterable[str]) -> str | None:
    """From the line with the most cells, since a title above the header may be "Plates" too."""
    found = []
    for line in lines:
        cells = [column_name(cell.strip(' "\r\n')) for cell in DELIMITER.split(line)]
        for cell in cells:
            if (kind := _unnumbered(cell)) in _PLATE:
                found.append((sum(map(bool, cells)), -_PLATE.index(kind), cell))
    return max(found, key=lambda each: each[:2])[-1] if found else None


def plate_headings(headings: Iterable[str], one: str) -> list[str]:
    """A household's row may have "Plate 1" and "Plate 2"."""
    return [heading for heading in headings if _unnumbered(heading) == _unnumbered(one)]


def date_heading(column: DateColumn, rows: Sequence[dict[str, str]]) -> str | None:
    """Raises ValueError if it is in doubt, since an ignored date would let an old pass in."""
    headings = dict.fromkeys(heading for row in rows for heading in row)
    for synonym in column.synonyms:
        if heading := next((each for each in headings if _bare(each) == synonym), None):
            return heading
    for heading in filter(re.compile(column.doubtful).search, headings):
        if any(is_date(row.get(heading, "")) for row in rows):
            raise ValueError(
                f"the dates under {heading!r} may limit the entries; if they do, call that column"
                f" {column.name}, and if not, add an empty column called {column.name}"
            )
    return None


def _bare(heading: str) -> str:
    """Without spaces, marks or a note in brackets, as in "Valid until (d/m/y)"."""
    return re.sub(r"\([^()]*\)|[\W_]", "", heading)


def _unnumbered(heading: str) -> str:
    return re.sub(r"\d$", "", _bare(heading))
