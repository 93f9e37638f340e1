"""Associating each frame's reads with the plates of earlier frames. `reporting.py` makes events.

WXY1284 after WXY1234 is either a misread or the next vehicle, and one frame cannot tell which. So
such a read starts a track of its own that `follows` the first. It is dropped if the first text
comes back in its place, and is a vehicle in its own right if both are ever read in one frame.
"""

from collections.abc import Mapping, Sequence

from lpr.runtime.pipeline.boxes import Box, cover
from lpr.runtime.settings import TrackerSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.texts import is_part_of, similarity
from lpr.runtime.video.track import Track
from lpr.runtime.video.voting import Sighting


class Tracker:
    """One camera's tracks. Each stays until it is dropped."""

    def __init__(self, settings: TrackerSettings) -> None:
        self.settings = settings
        self.tracks: list[Track] = []
        self.in_view: Sequence[Track] = ()

    def update(
        self, frame: Frame, sightings: Sequence[Sighting], unread: Mapping[Track, Box]
    ) -> list[Track]:
        """Give each read to a track, old or new, and return those tracks.

        `unread` has the plates that are known to be in the frame without being read, and where.
        """
        for track, box in unread.items():
            if box == track.box:
                track.stay(frame.clock)
            else:
                track.move(box, frame)
        others = [track for track in self.tracks if track not in unread]
        updated = self._assign(frame, self._usable(sightings), others)
        self._settle_followers(updated, [*unread])
        for track in others:
            # A parked plate that the detector misses now and then has not left.
            may_be_there = track not in updated and (track in self.in_view or track.has_stood)
            if may_be_there and track.looks_unchanged(frame):
                track.stay(frame.clock)
        self.in_view = [track for track in self.tracks if track.seen_at == frame.clock]
        self._drop_scraps(updated)
        return updated

    def keep_still(self, clock: float) -> None:
        """The picture has not changed."""
        for track in self.in_view:
            track.stay(clock)

    def fill_in(
        self, frame: Frame, sightings: Sequence[Sighting], brief: Sequence[Track]
    ) -> list[Track]:
        """As `update`, for an earlier frame that was skipped. Only `brief` and new tracks gain."""

        def is_anothers(sighting: Sighting) -> bool:
            if not self.tracks:
                return False
            likest = max(self.tracks, key=lambda t: (_likeness(t, sighting), t in brief))
            return likest not in brief and self._is_related(likest, sighting)

        return self._assign(
            frame, [s for s in self._usable(sightings) if not is_anothers(s)], brief
        )

    def drop(self, track: Track) -> None:
        self.tracks.remove(track)
        track.follows = None  # or a chain of tracks would keep all its frames in memory

    def lose_sight(self) -> None:
        """The source has ended or is down, so no plate is known to be in view."""
        self.in_view = ()

    def _usable(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        """A partial read is kept whatever its confidence: it shows that the text is not whole."""
        least = self.settings.min_confidence
        kept = [s for s in sightings if s.plate.confidence >= least or not s.plate.whole]
        return _one_for_each_plate(kept)

    def _assign(
        self, frame: Frame, sightings: Sequence[Sighting], tracks: Sequence[Track]
    ) -> list[Track]:
        """Greedy matching: the pairs with the highest affinity go first."""
        pairs = [
            (self._affinity(track, sighting, frame.clock), i, track)
            for i, sighting in enumerate(sightings)
            for track in tracks
        ]
        owners: dict[int, Track] = {}
        for affinity, i, track in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if affinity and i not in owners and track not in owners.values():
                owners[i] = track
        unread = [track for track in tracks if track not in owners.values()]
        for i, sighting in enumerate(sightings):
            if (owner := owners.get(i)) and not self._contradicts(owner, sighting, frame):
                owner.add(sighting, frame)
            else:
                owners[i] = self._start(
                    sighting, frame, owner or self._look_alike(sighting, unread)
                )
        return list(owners.values())

    def _start(self, sighting: Sighting, frame: Frame, earlier: Track | None) -> Track:
        track = Track(sighting, frame, self.settings)
        if earlier:
            track.follows = earlier
            unbroken = self._is_unbroken(earlier, sighting, frame.clock)
            track.took_over = unbroken and self._is_related(earlier, sighting)
        self.tracks.append(track)
        return track

    def _settle_followers(self, updated: Sequence[Track], unread: Sequence[Track]) -> None:
        for track in list(self.tracks):
            if not (earlier := track.follows):
                continue
            if track in updated:
                if earlier in updated or earlier in unread:
                    track.follows = None
            elif (
                earlier in updated
                and track.took_over
                and track.distance_to(earlier.box) < self.settings.unbroken_distance
            ):
                self.drop(track)

    def _drop_scraps(self, updated: Sequence[Track]) -> None:
        """Parts of one plate may have begun several tracks, of which only one goes on."""
        for track in list(self.tracks):
            if track.reported or track.best_vote.whole or track in self.in_view:
                continue
            if any(self._uncovers(other.sightings[-1], track) for other in updated):
                self.drop(track)

    def _uncovers(self, sighting: Sighting, track: Track) -> bool:
        """Whether a read shows more of the plate of which a track has seen only a part."""
        best, text = track.best_vote, sighting.plate.text
        near = track.distance_to(sighting.plate.box) < self.settings.related_distance
        return near and sighting.whole and track.may_be_part and is_part_of(best.text, text)

    def _affinity(self, track: Track, sighting: Sighting, clock: float) -> float:
        """0 if the read cannot be this plate. Otherwise it ranks by text, then by nearness."""
        if not self._may_be(track, sighting, clock - track.seen_at):
            return 0.0
        # A vehicle that was reported in part has the first claim to its whole plate.
        awaited = track.reported and track in self.in_view and self._uncovers(sighting, track)
        alike = 1.0 if awaited else _likeness(track, sighting)
        return 2 * alike + 1 / (1 + track.distance_to(sighting.plate.box))

    def _may_be(self, track: Track, sighting: Sighting, unseen: float) -> bool:
        settings, best, alike = self.settings, track.best_vote, _likeness(track, sighting)
        distance = track.distance_to(sighting.plate.box)
        uncovered = track.may_be_part and is_part_of(best.text, sighting.plate.text)
        if alike == 1 or (uncovered and distance < settings.related_distance):
            return True
        if unseen > settings.lost_seconds:
            return False
        if uncovered and len(best.text) >= settings.telling_part:
            return True  # it drove into full view, and the frames on its way were lost
        if self._is_related(track, sighting):
            return distance < settings.related_distance or alike >= settings.similar_text
        legible = min(sighting.confidence, best.confidence) > settings.legible_above
        return not legible and distance < settings.unrelated_distance

    def _contradicts(self, track: Track, sighting: Sighting, frame: Frame) -> bool:
        """Whether a read that could be this plate could as well be the next vehicle's."""
        settings, best = self.settings, track.best_vote
        text, box = sighting.plate.text, sighting.plate.box
        if _likeness(track, sighting) == 1:
            return False
        if not self._is_related(track, sighting):
            return track.is_steady
        longer = len(text) > len(best.text)
        if longer and track.may_be_part and is_part_of(best.text, text, strays=1):
            return False  # more of the plate has come into view
        if self._is_unbroken(track, sighting, frame.clock):
            return self._contradicts_in_place(track, sighting, frame)
        if sighting.confidence <= settings.legible_above and track.is_heading_for(box):
            return False  # a poor view, further along its way
        legible = best.confidence >= settings.distinct_at and (
            track.is_steady or best.clear_reads > 0
        )
        # An unclear read that joined a reported track would never be heard of.
        return legible or (track.reported and not sighting.clear)

    def _contradicts_in_place(self, track: Track, sighting: Sighting, frame: Frame) -> bool:
        """With no break, only strong evidence says that a similar text is another vehicle's."""
        settings, best = self.settings, track.best_vote
        if track.is_heading_for(sighting.plate.box):
            return False  # the next vehicle would come from behind
        if not track.is_sure(best, settings.clear_reads):
            return False
        if not sighting.clear and track.looks_unchanged(frame):
            return False
        if not sighting.whole:
            return not is_part_of(sighting.plate.text, best.text, strays=1)
        return sighting.confidence >= settings.distinct_at

    def _look_alike(self, sighting: Sighting, tracks: Sequence[Track]) -> Track | None:
        """The vehicle, if any, of which a read that fits no track may be a poor view."""
        alike = [
            track
            for track in tracks
            if (track.is_steady or track.best_vote.clear_reads)
            and (
                _likeness(track, sighting) >= self.settings.repeat_similarity
                or sighting.plate.text in track.best_vote.text
            )
        ]
        return max(alike, key=lambda track: _likeness(track, sighting), default=None)

    def _is_related(self, track: Track, sighting: Sighting) -> bool:
        shorter, longer = sorted((sighting.plate.text, track.best_vote.text), key=len)
        alike = _likeness(track, sighting) >= self.settings.unrelated_text
        return alike or is_part_of(shorter, longer)

    def _is_unbroken(self, track: Track, sighting: Sighting, clock: float) -> bool:
        near = track.distance_to(sighting.plate.box) < self.settings.unbroken_distance
        return near and clock - track.seen_at <= self.settings.unbroken_seconds


def _one_for_each_plate(sightings: Sequence[Sighting]) -> list[Sighting]:
    """A loose box beside a plate's own reads as some of its text, and is no second vehicle."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda s: (s.whole, len(s.plate.text)), reverse=True):
        if not any(_repeats(sighting, other) for other in kept):
            kept.append(sighting)
    return kept


def _repeats(sighting: Sighting, other: Sighting) -> bool:
    text, fuller = sighting.plate.text, other.plate.text
    scrap = not sighting.clear and is_part_of(text, fuller, strays=0 if sighting.whole else 1)
    return (scrap or text == fuller) and cover(sighting.plate.box, other.plate.box) > 0


def _likeness(track: Track, sighting: Sighting) -> float:
    return max(similarity(sighting.plate.text, v.text) for v in (track.best_vote, track.vote))
