"""A request's parameters, checked. A wrong one is answered with 400 and the fix."""

import math
import re
from datetime import datetime, timedelta

from flask import abort, request

from lpr.runtime.io.csv_files import MAX_LENGTH
from lpr.runtime.text.alphabet import Alphabet
from lpr.serve.site.search import Place, Search

PAGE, LARGEST_PAGE = 50, 1000
_FILTERS = ("plate", "exact", "camera", "since", "until")
_SEPARATORS = re.compile(r"[\s./-]")
_YEARS = range(1971, 3000)


def allow_only(*names: str) -> None:
    """A misspelt filter would otherwise give, or erase, other events than were meant."""
    if unknown := request.args.keys() - set(names):
        abort(400, f"{min(unknown)[:40]!r} is no parameter; there are {', '.join(names)}")


def wanted(alphabet: Alphabet, *others: str) -> Search:
    allow_only(*_FILTERS, *others)
    return Search(
        plate=plate(request.args.get("plate", ""), alphabet),
        exact=is_set("exact"),
        camera=request.args.get("camera", ""),
        since=_moment("since", Search.since),
        until=_moment("until", Search.until),
    )


def plate(typed: str, alphabet: Alphabet) -> str:
    """As the reader would give it."""
    text = _SEPARATORS.sub("", typed)
    if len(text) > MAX_LENGTH:
        abort(400, f"a plate has at most {MAX_LENGTH} characters")
    if stray := alphabet.first_unknown(text):
        abort(400, f"{stray!r} is in no plate; type only {alphabet}")
    return alphabet.normalise(text)


def whole_plate(alphabet: Alphabet) -> str:
    allow_only("plate")
    return plate(request.args.get("plate", ""), alphabet) or abort(400, "give plate=, in whole")


def correction(alphabet: Alphabet) -> str:
    given = request.get_json(force=True, silent=True)
    if not isinstance(given, dict) or not isinstance(given.get("text"), str):
        abort(400, 'send {"text": "WXY1234"}, or an empty text for no plate')
    return plate(given["text"], alphabet)


def is_set(name: str) -> bool:
    return request.args.get(name, "0").lower() not in ("0", "false")


def limit() -> int:
    given = request.args.get("limit") or str(PAGE)
    if not re.fullmatch(r"[0-9]{1,4}", given) or not 1 <= int(given) <= LARGEST_PAGE:
        abort(400, f"limit must be from 1 to {LARGEST_PAGE}")
    return int(given)


def as_cursor(place: Place | None) -> str | None:
    return place and f"{place[0]}_{place[1]}"


def cursor() -> Place | None:
    if not (given := request.args.get("cursor")):
        return None
    if not (parts := re.fullmatch(r"([0-9]{1,15})_([0-9]{1,15})", given)):
        abort(400, "cursor must be the `next` of an earlier answer")
    return int(parts[1]), int(parts[2])


def _moment(name: str, default: float) -> float:
    """ISO 8601, in the box's local time unless it has an offset. `until` takes in the whole of
    the day, or the minute, that it names."""
    if not (given := request.args.get(name, "").strip()):
        return default
    # A + that was not escaped arrives as a space, and Python 3.10 knows no Z.
    text = re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", given.upper())
    try:
        moment = datetime.fromisoformat(re.sub("Z$", "+00:00", text))
    except ValueError:
        abort(400, f"{name} must be like 2027-01-31, 2027-01-31T18:30 or 2027-01-31T10:30:00Z")
    if moment.year not in _YEARS:  # not every system has local times there
        return -math.inf if moment.year < _YEARS[0] else math.inf
    if name == "until" and not re.match(r"[^:]*:\d\d:", text):
        span = timedelta(minutes=1) if ":" in text else timedelta(days=1)
        moment += span - timedelta(milliseconds=1)
    return moment.timestamp()
