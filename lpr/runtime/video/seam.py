"""Where one file ends and the next begins: a vehicle that is in both is counted once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.settings import TrackerSettings
from lpr.runtime.video.reporting import Report
from lpr.runtime.video.texts import is_part_of, similarity
from lpr.runtime.video.track import Track, distance
from lpr.runtime.video.voting import Vote


@dataclass
class Leftover:
    """A vehicle that had not been forgotten when its file ended."""

    vehicle: str
    vote: Vote
    sure_of: set[str]
    unseen: float
    """For how many seconds, by then."""
    box: Box
    """Where it was last seen."""
    heading_for: Box
    """Where it would have been at the end."""
    undecided: Report | None
    """What is to be said of it, unless the next file shows it better."""

    @classmethod
    def of(cls, track: Track, end: float, undecided: Report | None) -> "Leftover":
        unseen, ahead = end - track.seen_at, track.expected_at(end)
        return cls(
            track.vehicle, track.best_vote, track.sure_of, unseen, track.box, ahead, undecided
        )


class Seam:
    """Passes on the later file's reports, less what the earlier one has told already.

    `gap` is the seconds between the files, if their clocks show that one follows the other.
    Without it, only a plate that is in the same place on both sides is taken for one vehicle.
    """

    def __init__(
        self, leftovers: Iterable[Leftover], gap: float | None, settings: TrackerSettings
    ) -> None:
        self._leftovers, self._gap, self._settings = list(leftovers), gap, settings
        self._same: dict[str, Leftover | None] = {}
        """By the later file's vehicle."""

    def is_open(self, position: float) -> bool:
        """Whether the later file may still replace an undecided report of the earlier one."""
        waiting = any(leftover.undecided for leftover in self._leftovers)
        return waiting and position <= self._settings.longest_wait + self._settings.lost_seconds

    def take_undecided(self) -> list[Report]:
        """The earlier file's last reports, which then stand."""
        reports = [leftover.undecided for leftover in self._leftovers if leftover.undecided]
        for leftover in self._leftovers:
            leftover.undecided = None
        return reports

    def pass_on(self, report: Report) -> Report | None:
        if not (earlier := self._earlier(report.vehicle, report)):
            return report
        if report.sure:
            is_news = report.vote.text not in earlier.sure_of
            earlier.sure_of.add(report.vote.text)
        else:
            is_news = earlier.undecided is not None and _merit(report) > _merit(earlier.undecided)
        if not is_news:
            return None
        earlier.undecided = None
        return replace(report, vehicle=earlier.vehicle)

    def carry_over(self, leftover: Leftover) -> Leftover:
        """A leftover of the later file, as the one after that is to know it."""
        undecided = leftover.undecided and self.pass_on(leftover.undecided)
        if not (earlier := self._same.get(leftover.vehicle)):
            return leftover
        sure_of = leftover.sure_of | earlier.sure_of
        return replace(leftover, vehicle=earlier.vehicle, sure_of=sure_of, undecided=undecided)

    def _earlier(self, vehicle: str, report: Report) -> Leftover | None:
        if vehicle not in self._same and self._leftovers:
            self._same[vehicle] = max(
                (leftover for leftover in self._leftovers if self._continues(leftover, report)),
                key=lambda leftover: similarity(leftover.vote.text, report.vote.text),
                default=None,
            )
        return self._same.get(vehicle)

    def _continues(self, earlier: Leftover, report: Report) -> bool:
        settings, text = self._settings, report.vote.text
        unseen = earlier.unseen + (self._gap or 0) + report.first_seen
        same = text == earlier.vote.text or text in earlier.sure_of
        if same and self._gap is not None:
            return unseen <= settings.forget
        apart = min(distance(box, report.first_box) for box in (earlier.box, earlier.heading_for))
        if unseen > settings.unbroken_seconds or apart > settings.unbroken_distance:
            return False
        if same or (report.sure and earlier.sure_of):
            return same
        shorter, longer = sorted((earlier.vote, report.vote), key=lambda vote: len(vote.text))
        uncovered = not shorter.whole and is_part_of(shorter.text, longer.text, strays=1)
        return uncovered or similarity(shorter.text, longer.text) >= settings.similar_text


def _merit(report: Report) -> tuple[bool, bool, float]:
    return report.sure, report.vote.whole, report.vote.confidence
