"""How a camera is doing, for a health check or an installer's page."""

from dataclasses import dataclass, field

from lpr.runtime.arrays import Array
from lpr.runtime.results import Plate
from lpr.runtime.video.frame import Frame


@dataclass(frozen=True)
class CameraStatus:
    """A snapshot, which no thread changes. Boxes are in the pixels of `picture`."""

    state: str = "starting"
    """starting, up or down. A file is up while it is read, and then down."""
    reason: str = ""
    """Why it is down."""
    plates: tuple[Plate, ...] = ()
    """Those in the zone at the latest look."""
    recent: tuple[Plate, ...] = ()
    """The best read of each of the latest events, the newest last."""
    frame: Frame | None = field(default=None, repr=False)

    @property
    def picture(self) -> Array | None:
        """The latest one, upright and BGR; the caller's own copy. It outlasts an outage."""
        return self.frame.in_colour().copy() if self.frame else None

    @property
    def picture_time(self) -> float | None:
        """When that arrived, in seconds since the epoch."""
        return self.frame.arrived if self.frame else None
