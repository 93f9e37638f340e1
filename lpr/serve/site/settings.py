"""What a site file may say. Each class is one of its tables."""

import math
from dataclasses import dataclass
from pathlib import Path

from lpr.runtime.settings import CameraSettings, HealthSettings, ReceiverSettings, TrackerSettings
from lpr.runtime.settings.base import Settings
from lpr.runtime.video.sources import Source

_CAMERA = CameraSettings()
LANE_FPS = 10.0
"""Looks a second in a lane, where vehicles are slow. A fixed rate keeps no frames to look back at,
which saves 20 MB at 1080p, and this one has three reads within a third of a second."""
_LEAST_GB = 0.0005
"""With less, the empty files and a few events would not fit."""


class TopTable(Settings, frozen=True, kw_only=True):
    data: str = "data"
    """The folder for the history and the outboxes."""
    keep_days: float = 30.0
    keep_gb: float = 5.0
    region: str | None = None

    def __post_init__(self) -> None:
        self._require_positive("keep_days")
        self._require_between(_LEAST_GB, math.inf, "keep_gb")


class CameraTable(Settings, frozen=True, kw_only=True):
    url: str | int
    role: str | None = None
    zone: tuple[tuple[float, float], ...] | None = None
    rotate: int = 0
    mirror: bool = False
    fps: float | None = None
    forget: float = _CAMERA.tracker.forget
    sure_at: float = _CAMERA.tracker.sure_at
    min_confidence: float = _CAMERA.tracker.min_confidence
    blind_after: float = _CAMERA.health.blind_seconds
    crops: bool = _CAMERA.crops

    def __post_init__(self) -> None:
        # The same bounds as lpr-read's options have.
        if self.fps is not None:
            self._require_between(0.1, 120, "fps")
        self._require_between(0, math.inf, "forget")
        self._require_between(1, math.inf, "blind_after")

    def settings(self) -> CameraSettings:
        return CameraSettings(
            role=self.role,
            zone=self.zone,
            rotate=self.rotate,
            mirror=self.mirror,
            fps=self.fps or (LANE_FPS if self.role else None),
            crops=self.crops,
            tracker=TrackerSettings(
                forget=self.forget, sure_at=self.sure_at, min_confidence=self.min_confidence
            ),
            health=HealthSettings(blind_seconds=self.blind_after),
        )


class ListTable(Settings, frozen=True, kw_only=True):
    file: str
    deny: bool = False
    date_order: str | None = None
    """For a file whose dates, such as 1/2/2027, do not show it."""

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise ValueError(f'date_order must be "dmy" or "mdy", not {self.date_order!r}')


class SendTable(ReceiverSettings, frozen=True, kw_only=True):
    discovery: bool = True
    """Whether a broker is told of the cameras, for Home Assistant."""


@dataclass(frozen=True)
class SiteSettings:
    """A checked file. Its paths no longer depend on the working folder."""

    path: Path
    data: Path
    keep_days: float
    keep_gb: float
    region: str | None
    sources: list[Source]
    cameras: dict[str, CameraSettings]
    lists: dict[str, ListTable]
    send: list[SendTable]
