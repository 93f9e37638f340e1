"""Licence-plate recognition for edge boxes."""

from typing import TYPE_CHECKING, Any

from lpr.runtime.errors import (
    BackendError,
    DataError,
    ImageError,
    LprError,
    ModelError,
    SourceError,
)
from lpr.runtime.events.event import CameraEvent, Event, Listing
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Candidate, Detection, Plate, Row
from lpr.runtime.settings import (
    CameraSettings,
    DeliverySettings,
    HealthSettings,
    ReaderSettings,
    ReceiverSettings,
    TrackerSettings,
)

if TYPE_CHECKING:
    from lpr.runtime.video.watcher import Watcher

__all__ = [
    "BackendError",
    "CameraEvent",
    "CameraSettings",
    "Candidate",
    "DataError",
    "DeliverySettings",
    "Detection",
    "Event",
    "HealthSettings",
    "ImageError",
    "Listing",
    "LprError",
    "ModelError",
    "Plate",
    "PlateReader",
    "ReaderSettings",
    "ReceiverSettings",
    "Row",
    "SourceError",
    "TrackerSettings",
    "Watcher",
]


def __getattr__(name: str) -> Any:
    """Watcher brings HTTP, TLS and SQLite with it, which reading a picture need not wait for."""
    if name != "Watcher":
        raise AttributeError(f"module 'lpr' has no attribute {name!r}")
    from lpr.runtime.video.watcher import Watcher

    return Watcher
