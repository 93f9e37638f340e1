"""What watching a video gives. JSON output uses the same field names."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from lpr.runtime.results import Candidate

MATCH_SECONDS = 10.0
"""How long a match holds, from the moment that its frame arrived."""
_CLOCK_SLACK = 1.0
"""Seconds by which time synchronisation may step the clock back without ending a match."""


def utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds")


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass(frozen=True)
class Listing:
    """A plate's entry in a list."""

    name: str
    """The list's."""
    columns: dict[str, str] = field(default_factory=dict, hash=False)
    """The other cells of the plate's row, by their headings."""
    deny: bool = False
    """Whether the list bars its plates, which then never match."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """One vehicle. One that was reported as unsure is reported again if it becomes sure."""

    type: str = "plate"
    id: str = field(default_factory=new_id)
    camera: str
    text: str
    confidence: float
    sure: bool
    """False for a plate that stood for a while, or left, before its vote was sure."""
    candidates: tuple[Candidate, ...]
    box: tuple[int, int, int, int]
    direction: str
    """In the picture: left, right, up, down, approaching, receding or still."""
    time: str | None
    """UTC. For a file, only if it is known when that starts."""
    position: float | None
    """Seconds from the start, for a file."""
    crop: str | None = None
    """The best view of the plate as a JPEG in base64, if it was asked for."""
    match: bool = False
    """The plate is `listed`, was seen by a live camera, and the match has not expired."""
    expires: str | None = None
    late: bool = False
    """It was a match, but expired before it was delivered."""
    vehicle: str = field(default_factory=new_id)
    """Shared by all events of one visit."""
    listed: Listing | None = None
    """Where the text is sure, and is exactly a known plate."""
    whole: bool = True
    """False if part of the plate was hidden or out of the picture. It is then never sure."""

    def as_of_now(self) -> "Event":
        return Event(**as_of_now(vars(self)))


@dataclass(frozen=True, kw_only=True)
class CameraEvent:
    """`type` is camera_down, camera_up, or error for a file that is unreadable or damaged."""

    type: str
    id: str = field(default_factory=new_id)
    camera: str
    time: str
    reason: str = ""


def match_expiry(arrived: float) -> str:
    """When a match ends, given the time at which its frame arrived."""
    return utc(arrived + MATCH_SECONDS)


def as_of_now(event: dict[str, Any]) -> dict[str, Any]:
    """An event's fields, with its match turned to `late` if it has expired.

    An expiry further off than a match can last means that the clock was set back. The match's
    age is then unknown, so it counts as expired too.
    """
    if not event.get("match"):
        return event
    left = datetime.fromisoformat(event["expires"]) - datetime.now(timezone.utc)
    holds = 0 <= left.total_seconds() <= MATCH_SECONDS + _CLOCK_SLACK
    return event if holds else event | {"match": False, "late": True}
