"""Which vehicle in a lane is at the front: the one nearest to a camera that faces the queue."""

from lpr.runtime.video.track import Track
from lpr.runtime.video.tracker import Tracker

_CLEARLY_LARGER = 1.25
"""Lettering that is this many times as high is nearer. Styles of plate differ by less."""


def is_at_front(track: Track, tracker: Tracker, clock: float) -> bool:
    return not any(_holds_back(other, track, tracker, clock) for other in tracker.tracks)


def _holds_back(other: Track, track: Track, tracker: Tracker, clock: float) -> bool:
    settings = tracker.settings
    is_vehicle = other.is_steady or other.best_vote.clear_reads > 0
    if not is_vehicle or other.best_vote.text == track.best_vote.text:
        return False
    if other.distance_to(track.box) < settings.unrelated_distance:
        return False  # a misreading of this plate, or the one whose place it has taken
    larger = other.letter_height / track.letter_height
    if other in tracker.in_view:
        # The camera looks down on the lane, so of two alike the lower one is nearer.
        lower = other.box[3] > track.box[3]
        return larger > _CLEARLY_LARGER or (lower and larger > 1 / _CLEARLY_LARGER)
    # A plate that vanished where it stood is more likely behind a passer-by than gone.
    may_be_there = other.has_stood or clock - other.seen_at <= settings.unbroken_seconds
    return may_be_there and larger > _CLEARLY_LARGER
