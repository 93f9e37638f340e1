"""Whole frames to plates: detect on a reduced copy, read from the full-resolution one."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lpr.runtime.arrays import Grey, Quads
from lpr.runtime.errors import ImageError
from lpr.runtime.pipeline import acceptance, small_print
from lpr.runtime.pipeline.acceptance import Judgement
from lpr.runtime.pipeline.boxes import Box, area, bounds, clipped, cover, shifted
from lpr.runtime.pipeline.crops import CropRead, Pipeline
from lpr.runtime.pipeline.detector import as_detection, find_plates
from lpr.runtime.pipeline.preprocess import side_lengths
from lpr.runtime.pipeline.windows import window_around
from lpr.runtime.results import Detection, Plate, Row
from lpr.runtime.settings import AcceptanceSettings, ReaderSettings
from lpr.runtime.text.decoder import BestPath

log = logging.getLogger(__name__)


class FrameRead(NamedTuple):
    """A plate in a frame, with the evidence for it."""

    plate: Plate
    judgement: Judgement
    paths: tuple[BestPath, ...]
    """The recogniser's output for each look at it."""
    rank: float
    """Among reads of the same place. Seeming whole is no merit, since half a plate may too."""


def read_frame(
    pipeline: Pipeline, frame: Grey, top_k: int = 1, roi: Box | None = None
) -> list[Plate]:
    """The plates in a scene or a tight crop, best first. `roi` limits the search to a box."""
    if roi is not None:
        part, dx, dy = _part_of(frame, roi)
        return [moved_plate(plate, dx, dy) for plate in read_frame(pipeline, part, top_k)]

    rules, width = pipeline.settings.acceptance, frame.shape[1]
    small = max(frame.shape) <= rules.close_up_first_side
    found = read_as_close_up(pipeline, frame, top_k) if small else []
    for plate, *_ in found:
        leaves_no_room = plate.box[2] - plate.box[0] >= rules.close_up_sure_fill * width
        if leaves_no_room and plate.confidence >= rules.close_up_sure_confidence:
            return [plate]
    found += _read_in_rounds(pipeline, frame, detect(pipeline, frame), top_k)
    is_a_scene = any(
        judgement.is_plate * judgement.whole >= rules.settled_at
        and plate.box[2] - plate.box[0] < rules.close_up_min_fill * width
        for plate, judgement, *_ in found
    )
    if not small and not is_a_scene:
        found += read_as_close_up(pipeline, frame, top_k)
    return [read.plate for read in _best_of_each(found, pipeline.settings)]


def read_detections(
    pipeline: Pipeline, frame: Grey, detections: Sequence[Detection], top_k: int = 1
) -> list[FrameRead]:
    """The plates that these detections hold, each once, best first. Give the best box first."""
    return _best_of_each(_read_in_rounds(pipeline, frame, detections, top_k), pipeline.settings)


def detect(pipeline: Pipeline, frame: Grey, roi: Box | None = None) -> list[Detection]:
    """The places that look like plates, best first, with none of them read."""
    assert pipeline.plates is not None
    if roi is None:
        return find_plates(pipeline.plates, frame, pipeline.settings)
    part, dx, dy = _part_of(frame, roi)
    return [replace(found, box=shifted(found.box, dx, dy)) for found in detect(pipeline, part)]


def detect_within(pipeline: Pipeline, frame: Grey, area: Box) -> list[Detection]:
    """As `detect`, but at the scale of the whole frame, so that a small area costs little."""
    assert pipeline.plates is not None
    part, dx, dy = _part_of(frame, area)
    found = find_plates(pipeline.plates, part, pipeline.settings, frame.shape)
    return [replace(detection, box=shifted(detection.box, dx, dy)) for detection in found]


def read_boxes(
    pipeline: Pipeline, frame: Grey, boxes: Sequence[Box], top_k: int = 1
) -> list[Plate | None]:
    """For each box, the plate that it holds, in the frame's pixels. Each is judged as a crop."""
    rules = pipeline.settings.acceptance
    detections = [Detection(box, 1.0) for box in boxes]
    reads = examine(pipeline, frame, detections, top_k, give_up=False)
    judged = (
        _judged(read, None, frame, rules, box) for box, read in zip(boxes, reads, strict=True)
    )
    return [read.plate if read else None for read in judged]


def examine(
    pipeline: Pipeline,
    frame: Grey,
    detections: Sequence[Detection],
    top_k: int = 1,
    give_up: bool = True,
) -> list[CropRead | None]:
    """What each detection reads as, with its rows in the frame's pixels.

    A box may cut its plate. So where the text runs up to the crop's side, or does not look whole,
    the box is widened and read again. With `give_up`, a hopeless box gives None.
    """
    settings = pipeline.settings
    reads: list[CropRead | None] = [None] * len(detections)
    waiting = list(range(len(detections)))
    for growth in (0.0, settings.box_growth):
        windows = {i: window_around(frame, detections[i], growth) for i in waiting}
        windows = {i: w for i, w in windows.items() if min(w.image.shape) >= settings.min_crop_side}
        crops, waiting = [window.image for window in windows.values()], []
        odds = [acceptance.log_odds(detections[i].score) for i in windows] if give_up else None
        examined = pipeline.examine(crops, top_k, detections=odds)
        for (i, window), read in zip(windows.items(), examined, strict=True):
            if read:
                reads[i] = replace(read, rows=window.in_frame(read.rows))
                if _needs_wider_box(read, window.image.shape, detections[i], settings.acceptance):
                    waiting.append(i)
    return reads


def _needs_wider_box(
    read: CropRead, shape: tuple[int, ...], detection: Detection, rules: AcceptanceSettings
) -> bool:
    seen, odds = read.seen, acceptance.log_odds(detection.score)
    flags, probability = (seen.row_flags, seen.text_flags), seen.reading.candidates[0].probability
    if acceptance.is_past_mending(odds, seen.row_score, flags, probability, rules):
        return False
    return _room_beside(read.rows, shape) < rules.min_room or not acceptance.looks_whole(
        seen, rules
    )


def _read_in_rounds(
    pipeline: Pipeline, frame: Grey, detections: Sequence[Detection], top_k: int
) -> list[FrameRead]:
    """A plate may have several boxes. The best is read first, and the next only if that fails."""
    settings, found = pipeline.settings, []
    rules = settings.acceptance
    while detections:
        now: list[Detection] = []
        later: list[Detection] = []
        for detection in detections:
            again = any(_same_place(detection.box, other.box, settings) for other in now)
            (later if again else now).append(detection)
        for detection, read in _one_for_each_plate(pipeline, frame, now, top_k):
            if read and (judged := _plate_of(pipeline, frame, detection, read, top_k)):
                found.append(judged)
        settled = [plate.box for plate, *_ in found if plate.confidence >= rules.settled_at]
        detections = [
            detection
            for detection in later
            if not any(_same_place(detection.box, box, settings) for box in settled)
        ]
    return found


def _plate_of(
    pipeline: Pipeline, frame: Grey, detection: Detection, read: CropRead, top_k: int
) -> FrameRead | None:
    """The read, if it is a plate's; or the plate of which it is only the small print."""
    rules, odds = pipeline.settings.acceptance, acceptance.log_odds(detection.score)
    judged = _judged(read, odds, frame, rules, detection.box)
    if judged and (wider := small_print.plate_around(read, detection.score)):
        (number,) = examine(pipeline, frame, [wider], top_k, give_up=False)
        if number and small_print.is_small_print(read, number):
            return _judged(number, odds, frame, rules, small_print.box_of(number))
    return judged


def _same_place(a: Box, b: Box, settings: ReaderSettings) -> bool:
    return cover(a, b) >= settings.duplicate_cover


def _one_for_each_plate(
    pipeline: Pipeline, frame: Grey, detections: Sequence[Detection], top_k: int
) -> Iterator[tuple[Detection, CropRead | None]]:
    """Two plates that touch look like one with two rows. Each such row is read by itself."""
    rows: list[Detection] = []
    for detection, read in zip(
        detections, examine(pipeline, frame, detections, top_k), strict=True
    ):
        if read and acceptance.is_two_plates(read.row_texts(), pipeline.decoder.grammar):
            quads = pipeline.settings.crop_filter.enlarge(read.rows)
            rows += [as_detection(quad, detection.score) for quad in quads]
        else:
            yield detection, read
    if rows:
        yield from zip(rows, examine(pipeline, frame, rows, top_k), strict=True)


def read_as_close_up(pipeline: Pipeline, frame: Grey, top_k: int) -> list[FrameRead]:
    """The picture may itself be a plate's crop, which is too large for the detector to find."""
    rules = pipeline.settings.acceptance
    if not acceptance.may_be_close_up(frame.shape, rules):
        return []
    (read,) = pipeline.examine([frame], top_k, rules.close_up_min_fill)
    judged = _judged(read, rules.close_up_log_odds, frame, rules)
    return [judged._replace(rank=rules.close_up_weight * judged.rank)] if judged else []


def _judged(
    read: CropRead | None,
    detection: float | None,
    frame: Grey,
    rules: AcceptanceSettings,
    box: Box | None = None,
) -> FrameRead | None:
    if not read or not (judgement := acceptance.judge(read.seen, detection, rules)):
        return None
    if _is_at_edge(read.rows, box, frame.shape, rules):
        judgement = judgement._replace(whole=min(judgement.whole, rules.whole_at_edge))
    plate = read.as_plate(judgement, frame.shape)
    if box is not None:
        plate = replace(plate, box=clipped(box, frame.shape))
    return FrameRead(plate, judgement, read.paths, judgement.is_plate * judgement.right)


def _room_beside(rows: Quads, shape: tuple[int, ...]) -> float:
    """From the text to the nearer of a picture's left and right edges, in row heights."""
    x0, _, x1, _ = bounds(rows.reshape(-1, 2))
    return min(x0, shape[1] - x1) / max(side_lengths(rows[0])[1], 1)


def _is_at_edge(
    rows: Quads, box: Box | None, shape: tuple[int, ...], rules: AcceptanceSettings
) -> bool:
    """Whether the frame's edge is so near that characters, or a row, may lie beyond it."""
    text = bounds(rows.reshape(-1, 2))
    if area(text) > rules.crop_min_text_area * shape[0] * shape[1]:
        return False
    x0, y0, x1, y1 = box or text
    reach = rules.edge_share * (x1 - x0)
    touches = min(x0, shape[1] - x1) < reach or min(y0, shape[0] - y1) < reach / 2
    return touches or _room_beside(rows, shape) < rules.min_room


def _best_of_each(found: list[FrameRead], settings: ReaderSettings) -> list[FrameRead]:
    """One plate may be read through several boxes. The read that ranks highest stands.

    But a box around part of a plate gives a shorter text, which gives way to one that sees more.
    """
    kept: list[FrameRead] = []
    for read in sorted(found, key=lambda read: read.rank, reverse=True):
        box = read.plate.box
        same = [i for i, other in enumerate(kept) if _same_place(box, other.plate.box, settings)]
        if not same:
            kept.append(read)
        elif _sees_more(read.plate, kept[same[0]].plate):
            kept[same[0]] = read
    if len(kept) > (most := settings.max_plates):
        log.warning("a frame has over %d plates; only the surest %d are given", most, most)
    return sorted(kept, key=lambda read: read.plate.confidence, reverse=True)[:most]


def _sees_more(plate: Plate, other: Plate) -> bool:
    """Where both seem whole, the longer text may as well have a border read into it."""
    longer = other.text in plate.text and other.text != plate.text
    return longer and not (plate.whole and other.whole)


def _part_of(frame: Grey, roi: Box) -> tuple[Grey, int, int]:
    """The pixels in `roi`, and the x and y of their top left corner."""
    x0, y0, x1, y1 = clipped(roi, frame.shape)
    if x0 >= x1 or y0 >= y1:
        raise ImageError(
            f"the region {tuple(roi)} is outside the {frame.shape[1]} x {len(frame)} frame"
        )
    return frame[y0:y1, x0:x1], x0, y0


def moved_plate(plate: Plate, dx: int, dy: int) -> Plate:
    rows = tuple(
        Row(row.text, tuple((x + dx, y + dy) for x, y in row.corners)) for row in plate.rows
    )
    return replace(plate, rows=rows, box=shifted(plate.box, dx, dy))
