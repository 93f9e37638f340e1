"""A list's valid_from and valid_until, as spreadsheets write them, in the box's local time."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY_FIRST = re.compile(rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}")
_NAMED = (
    re.compile(rf"(?P<day>\d\d?)[ -](?P<month>[a-z]{{3,9}})[ ,-]+{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]{{3,9}}) (?P<day>\d\d?),? {_YEAR}"),
)
_EITHER_ORDER = re.compile(rf"(?P<day>\d\d?)(?:/|-(?=\d+-\d{{4}}))(?P<month>\d\d?)[/-]{_YEAR}")
_TIME = re.compile(
    r"(?:[ t,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<offset>z|[+-]\d\d:?\d\d)?)?"
)
_BUDDHIST_YEARS = range(2500, 2700)
"""A Thai spreadsheet's 2570 is 2027. Taken as written, a pass would never end."""
_FIRST_YEAR, _LAST_YEAR = 1971, 2999
"""Years beyond these, such as 1900 and 9999, mean "always", and not every system can hold them."""


def order_of(cells: Iterable[str]) -> str | None:
    """dmy or mdy, if dates such as 31/1/2027 show one order and none shows the other."""
    found = [match for cell in cells if (match := _EITHER_ORDER.match(cell))]
    day_first = any(int(match["day"]) > 12 for match in found)
    month_first = any(int(match["month"]) > 12 for match in found)
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def is_date(cell: str) -> bool:
    return _parts(cell) is not None


def _parts(cell: str) -> tuple[re.Match[str], re.Match[str]] | None:
    """Its date, and its time, which may be empty."""
    text = " ".join(cell.lower().split())
    for pattern in (_YEAR_FIRST, _DAY_FIRST, *_NAMED, _EITHER_ORDER):
        if (date := pattern.match(text)) and (time := _TIME.fullmatch(text, date.end())):
            return date, time
    return None


def moment(cell: str, order: str | None, end_of_day: bool) -> float:
    """Seconds since the epoch. A date alone is its day's start or end. Raises ValueError."""
    if not (parts := _parts(cell)):
        raise ValueError("is not a date; write it like 2027-01-31 or 2027-01-31 18:00")
    date, time = parts
    day, month, year = date["day"], date["month"], int(date["year"])
    if date.re is _EITHER_ORDER and int(day) != int(month):
        if not order:
            raise ValueError(
                "may have the day or the month first; write it like 2027-01-31, or give the list"
                ' date_order = "dmy" in the site file'
            )
        day, month = (day, month) if order == "dmy" else (month, day)
    if year in _BUDDHIST_YEARS:
        raise ValueError(f"seems to be in the Buddhist era; write the year as {year - 543}")
    year = min(max(year + 2000 if year < 100 else year, _FIRST_YEAR), _LAST_YEAR)
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        return _at_time(datetime(year, number, int(day)), time, end_of_day).timestamp()
    except ValueError:
        raise ValueError("is not in the calendar; write it like 2027-01-31") from None


def _at_time(day: datetime, time: re.Match[str], end_of_day: bool) -> datetime:
    # Programs that have no type for a date alone write it with 00:00:00.
    if not time["hour"] or time[0].lstrip(" t,") == "00:00:00":
        return day + timedelta(days=end_of_day)
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "pm" else 0)
    zone = None
    if offset := time["offset"]:
        zone = timezone.utc if offset == "z" else datetime.strptime(offset, "%z").tzinfo
    minute, second = int(time["minute"]), int(time["second"] or 0)
    return day.replace(hour=hour, minute=minute, second=second, tzinfo=zone)
