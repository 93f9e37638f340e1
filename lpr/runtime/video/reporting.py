"""Deciding when a track is a vehicle to report, and when it is forgotten."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lpr.runtime.arrays import Array
from lpr.runtime.pipeline.boxes import Box, centre, cover, cut_out
from lpr.runtime.results import Plate
from lpr.runtime.video.lane import is_at_front
from lpr.runtime.video.texts import is_part_of, similarity
from lpr.runtime.video.track import Track
from lpr.runtime.video.tracker import Tracker
from lpr.runtime.video.voting import Vote

_MIN_GROWTH, _MIN_TRAVEL, _MIN_TRAVEL_PIXELS = 0.08, 0.05, 2
"""A still plate's box jitters by less. The first two are shares of its width."""


@dataclass(frozen=True)
class Report:
    """A vehicle, where and when it was last read."""

    vehicle: str
    vote: Vote
    sure: bool
    box: tuple[int, int, int, int]
    direction: str
    clock: float
    arrived: float
    first_box: Box
    first_seen: float
    plate: Plate
    """Its best read."""
    crop: Array
    picture: Array | None
    """The frame of that read. It and `crop` are BGR."""
    at_front: bool = True
    """False in a lane, for a vehicle that is behind another."""
    let_through: bool = False
    """It was reported sure already. It has since reached the front, or been put on a list."""


class Reporter:
    """Reports a vehicle when it is sure, or else when it has stood for a while or has gone.

    It drops the tracks that are finished with, so time and memory do not grow with the video.
    `allows` says whether a text would now match. `reconsider` may find a better text for a
    track that is about to be reported unsure.
    """

    def __init__(
        self,
        tracker: Tracker,
        lane: bool = False,
        allows: Callable[[str], bool] = lambda _: False,
        reconsider: Callable[[Track], Vote] = lambda track: track.best_vote,
    ) -> None:
        self._tracker, self._settings = tracker, tracker.settings
        self._lane, self._allows, self._reconsider = lane, allows, reconsider

    def update(self, updated: Sequence[Track], clock: float) -> list[Report]:
        """The reports that are due, given the tracks that the latest frame added a read to."""
        for track in self._tracker.in_view if self._lane else ():
            track.at_front = is_at_front(track, self._tracker, clock)
        reports = [
            self._report(track, track.vote, sure=True)
            for track in updated
            if self._has_become_sure(track)
        ]
        reports += [
            self._report(track, track.best_vote, sure=False)
            for track in self._tracker.in_view
            if not track.reported and self._has_waited(track, clock)
        ]
        reports += [
            replace(self._report(track, track.queued, sure=True), let_through=True)
            for track in self._tracker.in_view
            if track.queued and self._may_pass(track, track.queued) and self._is_there(track)
        ]
        return reports + self._end_tracks(clock)

    def finish(self) -> list[Report]:
        """Report what is still undecided. Reported plates stay known, should the camera return."""
        self._tracker.lose_sight()
        return self._end_tracks(None)

    def _end_tracks(self, clock: float | None) -> list[Report]:
        reports = []
        for track in list(self._tracker.tracks):
            unseen = math.inf if clock is None else clock - track.seen_at
            if track.reported:
                if track not in self._tracker.in_view:
                    track.drop_frames()
                if clock is not None and unseen > self._settings.forget:
                    self._tracker.drop(track)
            elif unseen > self._settings.lost_seconds:
                if self._is_a_vehicle(track) and not self._is_a_poor_view(track):
                    sure = track.is_sure(track.best_vote, self._settings.clear_reads - 1)
                    reports.append(self._report(track, track.best_vote, sure))
                else:
                    self._tracker.drop(track)
        return reports

    def _may_pass(self, track: Track, result: Vote) -> bool:
        return track.at_front and self._allows(result.text)

    def _is_there(self, track: Track) -> bool:
        """A look-alike that has taken its place keeps it in view, by the likeness of the pixels."""
        replaced = any(
            other.read_at > track.read_at and cover(other.box, track.box) > 0
            for other in self._tracker.in_view
        )
        misread = track.sightings[-1].clear and not track.is_settled
        return track.latest is not None and not (replaced or misread)

    def _has_become_sure(self, track: Track) -> bool:
        needed = self._settings.clear_reads
        if track.follows and track.took_over:
            needed = max(needed, min(self._settings.takeover_reads, self._settings.window))
        if not track.is_sure(track.vote, needed) or not self._is_news(track.vote):
            return False
        # A plate that was sure and now reads shorter has gone behind something.
        return not any(is_part_of(track.vote.text, text) for text in track.sure_of)

    def _has_waited(self, track: Track, clock: float) -> bool:
        stood = clock - track.standing_since >= self._settings.standing_seconds
        lingered = clock - track.first_seen >= self._settings.longest_wait
        distinct = track.is_steady or not track.follows
        return (stood or lingered) and distinct and self._is_a_vehicle(track)

    def _is_a_vehicle(self, track: Track) -> bool:
        """One unclear read is noise."""
        noise = len(track.sightings) == 1 and not track.best_vote.clear_reads
        return not noise and self._is_news(track.best_vote)

    def _is_news(self, result: Vote) -> bool:
        """It is confident enough to be wanted, and no track is sure of this text already."""
        repeat = result.whole and any(result.text in t.sure_of for t in self._tracker.tracks)
        return result.confidence >= self._settings.min_confidence and not repeat

    def _is_a_poor_view(self, track: Track) -> bool:
        """Whether a track that has ended was only a misreading of the plate that it follows."""
        if not track.follows:
            return False
        settings, result = self._settings, track.best_vote
        if track.took_over:
            return result.clear_reads < max(settings.clear_reads - 1, 1)
        earlier = track.follows.best_vote.text
        alike = similarity(result.text, earlier) >= settings.repeat_similarity
        doubtful = (alike or result.text in earlier) and result.confidence < settings.distinct_at
        return not result.clear_reads and (doubtful or not track.is_steady)

    def _report(self, track: Track, result: Vote, sure: bool) -> Report:
        if not sure:
            result = self._reconsider(track)
        view = track.best_view(result.text)
        picture = view.frame.in_colour()
        track.mark_reported(result.text, sure)
        if sure:
            track.queued = None if self._may_pass(track, result) else result
        return Report(
            vehicle=track.vehicle,
            vote=result,
            sure=sure,
            box=track.box,
            direction=_direction(track.first_box, track.box),
            clock=track.read_at,
            arrived=track.arrived,
            first_box=track.first_box,
            first_seen=track.first_seen,
            plate=view.sighting.plate,
            crop=cut_out(picture, view.sighting.plate.box).copy(),
            picture=picture,
            at_front=track.at_front,
        )


def _direction(first: Box, last: Box) -> str:
    """A plate that changes its width by more than it moves is coming or going."""
    (x0, y0), (x1, y1) = centre(first), centre(last)
    before, now = first[2] - first[0], last[2] - last[0]
    moved = max(abs(x1 - x0), abs(y1 - y0))
    if abs(now - before) > max(moved, _MIN_GROWTH * now):
        return "approaching" if now > before else "receding"
    if moved < max(_MIN_TRAVEL * now, _MIN_TRAVEL_PIXELS):
        return "still"
    if abs(x1 - x0) > abs(y1 - y0):
        return "right" if x1 > x0 else "left"
    return "down" if y1 > y0 else "up"
