"""One plate, followed over time: its reads, its vote, and the frames that show it best."""

import math
from collections import deque
from dataclasses import dataclass, replace

from lpr.runtime.events.event import new_id
from lpr.runtime.pipeline.boxes import Box, centre, clipped, shifted
from lpr.runtime.settings import TrackerSettings
from lpr.runtime.video.appearance import Appearance
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.texts import is_part_of
from lpr.runtime.video.voting import Sighting, Vote, vote

_EARLY_READS = 2
"""Up to this many reads, the latest vote is a track's best: one read alone flatters itself."""
_VIEWS = 3
"""Texts for which a track keeps a whole frame, which bounds its memory."""


@dataclass(frozen=True)
class View:
    """A read, with the frame that it came from."""

    sighting: Sighting
    frame: Frame

    @property
    def quality(self) -> tuple[bool, float]:
        return self.sighting.whole, self.sighting.weight


class Track:
    def __init__(self, sighting: Sighting, frame: Frame, settings: TrackerSettings) -> None:
        self._settings = settings
        self.vehicle = new_id()
        self.sightings: deque[Sighting] = deque(maxlen=max(settings.history, settings.window))
        self.first_box = self._standing_at = sighting.plate.box
        self.first_seen = self.standing_since = frame.clock
        self.best_vote = vote([sighting])
        """The strongest vote so far. `vote` is the latest, which weakens as a car drives off."""
        self.follows: Track | None = None
        """An earlier track, of whose plate this one may be only a misreading."""
        self.took_over = False
        """Whether it replaced that track's text with a similar one, with no break between."""
        self.reported = False
        self.sure_of: set[str] = set()
        """The texts that it has been reported sure of."""
        self.at_front = True
        """Whether no vehicle was ahead of it when it was last seen."""
        self.queued: Vote | None = None
        """The sure vote that was reported, for as long as the vehicle has not been let through."""
        self.is_unconfirmed = False
        """Whether its pixels have changed since it was last read."""
        self.still_looks = 0
        """Looks in a row at which its pixels had not changed."""
        self.box, self._velocity = sighting.plate.box, (0.0, 0.0)
        self.read_at = self.seen_at = frame.clock
        """`seen_at` is the later, while the plate is in view without being read."""
        self.latest: View | None = None
        self._views: dict[str, View] = {}
        self.add(sighting, frame)

    def add(self, sighting: Sighting, frame: Frame) -> None:
        """The frame may be one that was skipped, and so older than the latest read."""
        view = View(sighting, frame)
        if frame.clock >= self.read_at:
            self.sightings.append(sighting)
            self.move(sighting.plate.box, frame)
            self.read_at, self.arrived, self.latest = frame.clock, frame.arrived, view
            self.is_unconfirmed = False
        else:
            self.sightings.insert(0 if frame.clock < self.first_seen else 1, sighting)
            if frame.clock < self.first_seen:
                self.first_box, self.first_seen = sighting.plate.box, frame.clock
        self._count_votes()
        self._keep_view(view)

    def move(self, box: Box, frame: Frame) -> None:
        """The plate is now at `box`, whether or not it was read there."""
        if (elapsed := frame.clock - self.seen_at) > 0:
            (x0, y0), (x1, y1) = centre(self.box), centre(box)
            self._velocity = (x1 - x0) / elapsed, (y1 - y0) / elapsed
        self.box, self.seen_at = clipped(box, frame.grey.shape), frame.clock
        if not self._same_place(self.box, self._standing_at):
            self._standing_at, self.standing_since = self.box, frame.clock
        self.appearance, self.is_unconfirmed = Appearance(frame.grey, self.box), True

    def stay(self, clock: float) -> None:
        """The plate is still where it was."""
        self.seen_at, self._velocity = clock, (0.0, 0.0)

    def expected_at(self, clock: float) -> Box:
        """Where the plate will be, if it goes on as it was going."""
        dx, dy = (round(speed * (clock - self.seen_at)) for speed in self._velocity)
        return shifted(self.box, dx, dy)

    @property
    def is_settled(self) -> bool:
        """Whether it has been reported sure of the text that it last read as."""
        latest = self.sightings[-1]
        return latest.whole and latest.plate.text in self.sure_of

    @property
    def has_stood(self) -> bool:
        """Whether it had stopped, where it was last seen."""
        return self.seen_at - self.standing_since >= self._settings.unbroken_seconds

    @property
    def is_steady(self) -> bool:
        """Whether its text has been read often enough to be more than noise."""
        return self.best_vote.reads >= self._settings.steady_reads

    @property
    def may_be_part(self) -> bool:
        """Whether its text may be only part of its plate's. A box around the part that shows can
        look whole, so one partial read raises a doubt that only a clear read settles."""
        best = self.best_vote
        doubted = not best.clear_reads and not all(sighting.whole for sighting in self.sightings)
        return doubted or not best.whole

    @property
    def letter_height(self) -> float:
        """In pixels. Unlike the plate's size, it is the same for one row and for two."""
        plate = self.sightings[-1].plate
        heights = [math.dist(row.corners[0], row.corners[3]) for row in plate.rows]
        growth = (self.box[2] - self.box[0] + 1) / (plate.box[2] - plate.box[0] + 1)
        return growth * max([*(heights or [plate.box[3] - plate.box[1]]), 1])

    def is_sure(self, result: Vote, clear_reads: int) -> bool:
        confident = result.whole and result.confidence >= self._settings.sure_at
        return confident and result.clear_reads >= clear_reads

    def best_view(self, text: str) -> View:
        """The best read of that text. A vote may give a text that no frame gave."""
        others = filter(None, (*self._views.values(), self.latest))
        return self._views.get(text) or max(others, key=lambda view: view.quality)

    def mark_reported(self, text: str, sure: bool) -> None:
        """It is a vehicle of its own from now on. A car park's worth must not each hold frames."""
        self.reported, self.follows = True, None
        if sure:
            self.sure_of.add(text)
        self._views = {text: view for text, view in self._views.items() if self._may_need(view)}

    def drop_frames(self) -> None:
        """It has been reported and has gone. Another report would follow a new read."""
        self.latest, self._views = None, {}

    def distance_to(self, box: Box) -> float:
        return distance(self.box, box)

    def is_heading_for(self, box: Box) -> bool:
        """Whether the plate is moving, and `box` lies further along its way."""
        earlier = self._recent()[0].plate.box
        has_stopped = self.seen_at > self.read_at and not any(self._velocity)
        if has_stopped or self._same_place(earlier, self.box):
            return False
        places = zip(_position(earlier), _position(self.box), _position(box), strict=True)
        return sum((now - before) * (after - now) for before, now, after in places) > 0

    def looks_unchanged(self, frame: Frame) -> bool:
        """Whether the plate's last place still shows the same pixels."""
        return self.appearance.correlation(frame.grey) > self._settings.parked_correlation

    def _recent(self) -> list[Sighting]:
        return list(self.sightings)[-self._settings.window :]

    def _count_votes(self) -> None:
        recent = self._recent()
        doubted = [self._only_looks_whole(sighting) for sighting in recent]
        voters = [
            replace(sighting, whole=False, clear=False) if doubt else sighting
            for sighting, doubt in zip(recent, doubted, strict=True)
        ]
        self.vote = vote(voters)
        best = self.best_vote
        # A vote that rests on reads which have since come into doubt does not stand.
        withdrawn = not self.is_sure(best, self._settings.clear_reads) and any(
            doubt and sighting.plate.text == best.text
            for sighting, doubt in zip(recent, doubted, strict=True)
        )
        early = len(self.sightings) <= _EARLY_READS
        if early or withdrawn or self._strength(self.vote) >= self._strength(best):
            self.best_vote = self.vote

    def _only_looks_whole(self, sighting: Sighting) -> bool:
        """The reader now and then overlooks the post that it mostly sees in front of a plate."""
        text, box = sighting.plate.text, sighting.plate.box
        same = [other for other in self.sightings if other.plate.text == text]
        if not sighting.whole or all(other.whole for other in same):
            return False
        fuller = [s.plate.text for s in self.sightings if s.clear and s.plate.text != text]
        if not sighting.clear and any(is_part_of(text, other) for other in fuller):
            return True
        here = [other.whole for other in same if self._same_place(box, other.plate.box)]
        return here.count(True) < self._settings.whole_ratio * here.count(False)

    def _strength(self, result: Vote) -> tuple[bool, int, float]:
        return result.whole, min(result.clear_reads, self._settings.clear_reads), result.confidence

    def _keep_view(self, view: View) -> None:
        text = view.sighting.plate.text
        better = text not in self._views or view.quality > self._views[text].quality
        if better and self._may_need(view):
            self._views[text] = view
        if len(self._views) > _VIEWS:
            spare = self._views.keys() - {self.vote.text, self.best_vote.text}
            del self._views[min(sorted(spare), key=lambda text: self._views[text].quality)]

    def _may_need(self, view: View) -> bool:
        """A vehicle is reported again only when it is sure of a new text."""
        sighting = view.sighting
        return not self.reported or (sighting.clear and sighting.plate.text not in self.sure_of)

    def _same_place(self, a: Box, b: Box) -> bool:
        low, high = sorted((a[3] - a[1], b[3] - b[1]))
        near = distance(a, b) <= self._settings.still_distance
        return near and high <= self._settings.still_growth * low


def distance(a: Box, b: Box) -> float:
    """Between the centres, in widths of the first box."""
    return math.dist(centre(a), centre(b)) / (a[2] - a[0] + 1)


def _position(box: Box) -> tuple[float, float, float]:
    """A plate's width stands for its nearness."""
    return *centre(box), box[2] - box[0]
