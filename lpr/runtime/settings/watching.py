"""The thresholds by which a camera's frames become events."""

from lpr.runtime.settings.base import Settings

_LEAST_ZONE = 1e-4
"""Of the frame's area. With less, a zone's corners lie on a line, or its sides cross."""


class TrackerSettings(Settings, frozen=True, kw_only=True):
    """How reads become vehicles. Times are in seconds, and distances in plate widths.
    The similarity of two texts runs from 0 to 1."""

    # Voting.
    window: int = 10
    """The latest reads that vote, so that far and early views drop out."""
    edge_pixels: float = 3.0
    """A box this near the left or right edge, plus `edge_share`, may have lost characters."""
    edge_share: float = 0.03
    """Of the box's width, since a larger box is placed less exactly."""
    history: int = 30
    """The latest reads that say whether a plate is whole. It is longer than `window`, so that a
    run of lucky frames cannot make a half-hidden plate sure."""
    whole_ratio: float = 2.0
    """A text that was read as partial in one place counts as whole there only once it has been
    read as whole this many times as often."""

    # Associating reads with tracks.
    similar_text: float = 0.7
    """Texts this similar differ by a misread character or two."""
    unrelated_text: float = 0.4
    """Texts less similar than this are different plates, if both are legible."""
    legible_above: float = 0.5
    """The confidence above which a text is likelier right than wrong."""
    distinct_at: float = 0.75
    """Whole reads this confident are seldom wrong, so two that differ may be two vehicles."""
    steady_reads: int = 3
    """Reads that must agree for a text to be more than noise, whatever their confidence."""
    unbroken_seconds: float = 0.7
    """A plate that was out of sight for longer may have been replaced by the next vehicle's."""
    unbroken_distance: float = 1.5
    """How far a plate moves between two looks at it."""
    related_distance: float = 3.0
    """How far a read may be from a track whose text it resembles."""
    unrelated_distance: float = 0.7
    """And from one whose text it does not: only the place then joins them."""
    telling_part: int = 3
    """Characters of a partial read that name its plate at any distance. Under one plate in a
    hundred has them by chance."""
    still_distance: float = 0.3
    """A box that stays this near is in the same place. A half-hidden plate's jitters by less."""
    still_growth: float = 1.25
    """Unless its height changes by this factor, as a plate's does that comes at the camera."""
    parked_correlation: float = 0.9
    """A plate that the detector misses is still there while its pixels correlate this well."""

    # Following a sure plate without reading it.
    reread_seconds: float = 1.0
    """It is read this often while its pixels change, in case it was misread or replaced."""
    follow_distance: float = 0.5
    """Meanwhile a box this near to where it was heading is taken for it."""
    follow_correlation: float = 0.7
    """Provided that the pixels correlate this well. Its size and slant change a little."""

    # Reporting vehicles.
    min_confidence: float = 0.0
    """Reads under this are dropped, and so are events."""
    sure_at: float = 0.9
    """The confidence at which a whole read is clear, and a vote is sure."""
    clear_reads: int = 3
    """Clear reads that must agree with a sure vote. One fewer will do once the plate has gone."""
    takeover_reads: int = 8
    """What a text needs instead if it replaced a look-alike with no break. It is then more often
    a misread than the next vehicle, and a misread seldom lasts this long."""
    standing_seconds: float = 3.0
    """A plate that stands unsure for this long is reported as unsure: its driver is waiting."""
    longest_wait: float = 10.0
    """And so is one that has been in view for this long, though it keeps moving."""
    lost_seconds: float = 2.0
    """A plate that is out of sight for this long has gone, and is reported as it stands."""
    forget: float = 8.0
    """A reported plate that is out of sight for this long is a new visit when it comes back."""
    repeat_similarity: float = 0.6
    """A new text this similar to a recent one may be a poor view of the same vehicle."""

    def __post_init__(self) -> None:
        self._require_between(0, 1, "min_confidence", "sure_at", "distinct_at")
        self._require_positive("window", "history", "clear_reads", "steady_reads")


class HealthSettings(Settings, frozen=True, kw_only=True):
    """When a live camera is down, and how it is reopened. Times are in seconds."""

    open_seconds: float = 10.0
    """For a connection and its first frame, which has to wait for a key frame."""
    stall_seconds: float = 5.0
    """With no frame for this long, or only frames this old, it is down. Wi-Fi gaps are shorter."""
    blind_seconds: float = 20.0
    """With only black or repeated pictures for this long it is down. A healthy camera repeats a
    still scene until its next key frame, which can be 12 s away."""
    black_level: int = 20
    """Grey levels under this are a covered lens, or no light."""
    black_share: float = 0.98
    """Of the picture. The rest leaves room for the camera's own clock and name."""
    up_seconds: float = 1.0
    """Pictures must flow for this long before it is up: a dying stream gives a last few at once."""
    first_retry: float = 0.5
    """The wait before it is reopened, which doubles up to `longest_retry`."""
    longest_retry: float = 15.0
    """A camera takes about a minute to start, so this adds little to an outage."""
    reopen_seconds: float = 60.0
    """How often a frozen or black stream is reopened, in case the fault is the connection's."""

    def __post_init__(self) -> None:
        self._require_positive("open_seconds", "stall_seconds", "blind_seconds", "reopen_seconds")
        self._require_positive("first_retry", "longest_retry")


class CameraSettings(Settings, frozen=True, kw_only=True):
    """How one camera or video file is watched."""

    roi: tuple[float, ...] | None = None
    """x0, y0, x1, y1 in pixels: the only part that is searched, or watched for motion."""
    zone: tuple[tuple[float, float], ...] | None = None
    """A polygon's corners as x, y in shares of the frame. A plate counts while its centre is in
    it. Unlike the edge of `roi`, its edge cuts no plate."""
    rotate: int = 0
    """Degrees clockwise that turn the picture upright. `roi`, `zone` and all boxes and pictures
    belong to the upright picture."""
    mirror: bool = False
    """Whether to swap left and right, after turning."""
    role: str | None = None
    """entry or exit, for a lane in which only the front vehicle can match."""
    fps: float | None = None
    """The most frames a second that are looked at. With None it is eight, or every third frame if
    that is more, and the frames between are searched for a plate that was only glimpsed."""
    crops: bool = False
    """Whether events carry the plate's picture."""
    motion_levels: int = 10
    """Grey levels by which a cell of 8 x 8 pixels must change, to be more than sensor noise."""
    motion_cells: int = 3
    """Changed cells that make a frame worth searching: fewer than any legible plate covers."""
    tracker: TrackerSettings = TrackerSettings()
    health: HealthSettings = HealthSettings()

    def __post_init__(self) -> None:
        if self.fps is not None:
            self._require_positive("fps")
        if self.roi is not None and len(self.roi) != 4:
            raise ValueError(f"roi must be x0, y0, x1, y1, not {self.roi}")
        if self.rotate not in (0, 90, 180, 270):
            raise ValueError(f"rotate must be 0, 90, 180 or 270, not {self.rotate}")
        if self.role not in (None, "entry", "exit"):
            raise ValueError(f'role must be "entry" or "exit", not {self.role!r}')
        if self.zone is not None:
            _check_zone(self.zone)


def _check_zone(zone: tuple[tuple[float, float], ...]) -> None:
    if len(zone) < 3 or any(len(corner) != 2 for corner in zone):
        raise ValueError("zone must be three or more corners, each as [x, y]")
    if not all(0 <= share <= 1 for corner in zone for share in corner):
        raise ValueError("zone must be in shares of the frame, from 0 to 1, and not in pixels")
    sides = zip(zone, [*zone[1:], zone[0]], strict=True)
    if abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in sides)) / 2 < _LEAST_ZONE:
        raise ValueError("zone must enclose an area; give its corners in order around it")
