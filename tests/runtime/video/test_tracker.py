"""Tracking and reporting alone, on scripted reads at ten frames a second."""

import weakref

import numpy as np
import pytest

from lpr import Candidate, Plate, TrackerSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.reporting import Reporter
from lpr.runtime.video.tracker import Tracker
from lpr.runtime.video.voting import Sighting, vote

BLANK = np.zeros((400, 640, 3), "uint8")
BOUNDS = (0, 0, 640, 400)


def plate(text, x=200, y=200, confidence=0.99, width=100, each=None, whole=True):
    each, box = each or (confidence,) * len(text), (x, y, x + width, y + 30)
    return Plate(text, confidence, each, (), box, (Candidate(text, confidence),), whole)


def partial(text, **place):
    """As the reader gives it: each character is plain, but there may be more."""
    return plate(text, confidence=0.4, each=(0.99,) * len(text), whole=False, **place)


def update(tracker, frame, plates):
    """None is a frame that has not changed."""
    if plates is None:
        tracker.keep_still(frame.clock)
        return []
    return tracker.update(frame, [Sighting.of(p, BOUNDS, tracker.settings) for p in plates], {})


def follow(script, pixels=BLANK, **settings):
    """Each report, with the number of the frame that brought it."""
    tracker = Tracker(TrackerSettings(**settings))
    reporter, reports = Reporter(tracker), []
    for i, plates in enumerate(script):
        frame = Frame(pixels(i) if callable(pixels) else pixels, i / 10, 0.0)
        updated = update(tracker, frame, plates)
        reports += [(i, report) for report in reporter.update(updated, i / 10)]
    return reports + [(len(script), report) for report in reporter.finish()]


def vehicles(script):
    """The reports of each vehicle, as (text, sure, whole)."""
    found = {}
    for _, report in follow(script):
        found.setdefault(report.vehicle, []).append(
            (report.vote.text, report.sure, report.vote.whole)
        )
    return sorted(found.values())


def texts(script, pixels=BLANK):
    return [(report.vote.text, report.sure) for _, report in follow(script, pixels)]


def test_a_waiting_car_is_reported_at_once_and_only_once():
    ((when, report),) = follow([[plate("WXY1234")]] * 600)
    assert (when, report.sure, report.direction) == (2, True, "still")


def test_an_unsure_car_is_not_lost_to_the_next_in_its_place():
    script = [[plate("BKV7305", confidence=0.75)]] * 20 + [[plate("WXY1234")]] * 30
    assert sorted(texts(script)) == [("BKV7305", False), ("WXY1234", True)]


def test_a_parked_car_outlasts_stillness_and_a_passer_by():
    here = [[plate("WXY1234")]] * 5
    assert len(follow(here + [None] * 900 + [[]] * 50 + here)) == 1


def test_a_parked_car_that_the_finder_misses_has_not_left():
    textured = np.random.default_rng(0).integers(0, 255, BLANK.shape, "uint8")
    here = [[plate("WXY1234")]] * 5
    assert len(follow(here + [[]] * 300 + here, textured)) == 1


def test_a_car_that_leaves_and_comes_back_is_reported_twice():
    here = [[plate("WXY1234")]] * 5
    assert texts([*here, [], *[None] * 100, *here]) == [("WXY1234", True)] * 2


def test_an_unsure_track_is_reported_when_it_ends():
    ((when, report),) = follow([[plate("WXY1234", confidence=0.6)]] * 5 + [[]] * 40)
    assert (when, report.sure, report.clock) == (25, False, 0.4)


def test_one_stray_read_is_no_vehicle():
    assert follow([[plate("AB12", confidence=0.5)], *[[]] * 40]) == []


def test_characters_outvote_though_no_frame_was_right():
    def doubting(text, i):
        return Sighting.of(
            plate(text, confidence=0.5, each=tuple(0.5 if k == i else 1 for k in range(7))),
            BOUNDS,
            TrackerSettings(),
        )

    result = vote([doubting("MXY1234", 0), doubting("WXY1Z34", 4), doubting("WXY12B4", 5)])
    assert (result.text, result.clear_reads) == ("WXY1234", 0)


def test_a_plate_cut_by_the_frames_edge_is_not_trusted():
    entering = [[plate("1234", x=0, width=60)]] * 6 + [
        [plate("WXY1234", x=20 + 9 * i)] for i in range(6)
    ]
    assert texts(entering) == [("WXY1234", True)]


@pytest.mark.parametrize("gap", [0, 10])
def test_the_next_car_with_a_similar_plate_is_its_own_event(gap):
    script = [[plate("WXY1234")]] * 20 + [[]] * gap + [[plate("WXY1235")]] * 20
    assert texts(script) == [("WXY1234", True), ("WXY1235", True)]


def test_a_flickering_misread_is_not_another_car():
    script = [[plate("WXY1234")]] * 4 + [[plate("WXY1284")], [plate("WXY1234")]] * 20
    assert texts(script) == [("WXY1234", True)]


def test_two_cars_at_once_each_keep_their_direction():
    script = [
        [plate("WXY1234", x=100 + 20 * i), plate("JJJ8888", x=400, y=300 - 20 * i)]
        for i in range(8)
    ]
    assert {(r.vote.text, r.direction) for _, r in follow(script)} == {
        ("WXY1234", "right"),
        ("JJJ8888", "up"),
    }
    growing = [[plate("W1", x=200 - 5 * i, width=100 + 10 * i)] for i in range(5)]
    assert follow(growing)[0][1].direction == "approaching"


def test_reads_are_associated_with_no_reporter():
    tracker = Tracker(TrackerSettings())
    for i, text in enumerate(["WXY1234", "WXY1284", "WXY1234"]):
        update(tracker, Frame(BLANK, i / 10, 0.0), [plate(text), plate("JJJ8888", y=20)])
    assert [(t.vote.text, len(t.sightings)) for t in tracker.tracks] == [
        ("WXY1234", 3),
        ("JJJ8888", 3),
    ]


def test_settings_say_when_a_vehicle_is_sure():
    script = [[plate("WXY1234", confidence=0.95)]] * 8
    outcomes = [follow(script, **given) for given in ({}, {"clear_reads": 5}, {"sure_at": 0.99})]
    assert [(when, report.sure) for ((when, report),) in outcomes] == [
        (2, True),
        (4, True),
        (8, False),
    ]


@pytest.mark.parametrize("confidence", [0.85, 0.6, 0.3])
def test_an_unsure_look_alike_beside_a_sure_plate_is_reported(confidence):
    both = [plate("WXY1234"), plate("WXB1284", x=330, confidence=confidence)]
    assert vehicles([both] * 100) == [[("WXB1284", False, True)], [("WXY1234", True, True)]]
    passing = [both[:1]] * 9 + [both[1:]] + [both] * 3 + [both[:1]] * 40
    assert len(vehicles(passing)) == 2


@pytest.mark.parametrize("gap", [0, 3, 10, 40])
@pytest.mark.parametrize(
    ("first", "second", "frames"),
    [("W1234A", "W1234", 20), ("W1234", "W1234A", 5), ("WXY1234", "WXY123", 2)],
)
def test_a_plate_that_is_part_of_its_neighbours_is_another_vehicle(first, second, frames, gap):
    script = [[plate(first)]] * 20 + [[]] * gap + [[plate(second)]] * frames + [[]] * 30
    assert vehicles(script) == sorted([[(first, True, True)], [(second, True, True)]])


@pytest.mark.parametrize(("gap", "frames"), [(0, 50), (10, 50), (10, 5), (40, 5)])
def test_an_unsure_look_alike_in_the_place_of_a_sure_plate_is_reported(gap, frames):
    script = [[plate("WXY1234")]] * 20 + [[]] * gap + [[plate("WXY1284", confidence=0.85)]] * frames
    assert vehicles(script) == [[("WXY1234", True, True)], [("WXY1284", False, True)]]


def test_hardly_legible_cars_in_one_place_are_each_reported():
    script = [[plate(t, confidence=0.4)] for t in ("BKV7305", "WXY1234") for _ in range(15)]
    assert vehicles(script) == [[("BKV7305", False, True)], [("WXY1234", False, True)]]


def test_a_waiting_car_is_reported_unsure_after_three_seconds_and_again_when_sure():
    script = [[plate("WXY1234", confidence=0.85)]] * 300 + [[plate("WXY1234")]] * 20
    (waited, unsure), (_, sure) = follow(script)
    assert (waited, unsure.sure, sure.sure, unsure.vehicle) == (30, False, True, sure.vehicle)


def test_a_waiting_car_is_reported_though_the_picture_no_longer_changes():
    ((when, report),) = follow([[plate("WXY1234", confidence=0.85)]] * 5 + [None] * 300)
    assert (when, report.sure) == (30, False)


@pytest.mark.parametrize(
    "reads",
    [
        [("WXY1284", 0.6)] * 40 + [("WXY1234", 0.99)] * 15,
        [("WXY1234", 0.99)] * 10 + [("WXY123", 0.95)] * 4,
        [("WXY1234", 0.99)] * 5 + [("WXY1284", 0.95)] * 4 + [("WXY1234", 0.99)] * 5,
        [("WXY1234", 0.99)] * 10 + [("KV7", 0.2), ("AB9", 0.3), ("WXY1Z34", 0.6)],
    ],
)
def test_a_passing_car_gives_one_event_whatever_its_poor_views(reads):
    script = [[plate(text, x=20 + 8 * i, confidence=p)] for i, (text, p) in enumerate(reads)]
    assert texts(script + [[]] * 30) == [("WXY1234", True)]


def test_a_parked_car_that_is_misread_in_the_same_pixels_is_not_another():
    textured = np.random.default_rng(0).integers(0, 255, BLANK.shape, "uint8")
    script = [[plate("WXY1234")]] * 10 + [[plate("WXY1284", confidence=0.8)]] * 100
    assert texts(script, textured) == [("WXY1234", True)]


@pytest.mark.parametrize("seen", ["KEV55", "V5535", "KE535", "KEV551", "KEV5535"])
def test_a_half_hidden_plate_is_unsure_until_it_comes_into_view(seen):
    script = [[partial(seen)]] * 50 + [[plate("KEV5535", x=210 + 10 * i)] for i in range(8)]
    assert vehicles(script) == [[(seen, False, False), ("KEV5535", True, True)]]
    assert follow(script)[0][1].vote.confidence < 0.5


def test_a_plate_that_goes_right_behind_the_post_keeps_its_vehicle():
    script = [[partial("KEV55")]] * 40 + [[]] * 30 + [[plate("KEV5535", x=330)]] * 5
    assert vehicles(script) == [[("KEV55", False, False), ("KEV5535", True, True)]]


def test_a_partial_read_never_outvotes_a_whole_one():
    script = [[plate("KEV5535", confidence=0.6)]] + [[partial("KEV55")]] * 60
    assert vehicles(script) == [[("KEV5535", False, True)]]
    hidden_later = [[plate("KEV5535")]] * 5 + [[partial("KEV55")]] * 100
    assert vehicles(hidden_later) == [[("KEV5535", True, True)]]


@pytest.mark.parametrize("min_confidence", [0, 0.5])
@pytest.mark.parametrize("pattern", ["pppppwww", "wwpppppp", "pw", "p" * 30 + "w" * 12])
def test_a_few_whole_looking_reads_among_partial_ones_are_not_sure(pattern, min_confidence):
    script = [[plate("KEV55") if kind == "w" else partial("KEV55")] for kind in pattern] * 12
    reports = follow(script, min_confidence=min_confidence)
    assert [(r.sure, r.vote.whole) for _, r in reports] == [(False, False)] * (not min_confidence)


def test_a_plate_that_only_seemed_hidden_becomes_sure_where_it_stands():
    script = [[partial("KEV5535")]] * 50 + [[plate("KEV5535")]] * 25
    assert vehicles(script) == [[("KEV5535", False, False), ("KEV5535", True, True)]]


def test_two_half_hidden_cars_in_turn_are_two_vehicles():
    script = [[partial("KEV55")]] * 40 + [[]] * 5 + [[partial("WXY12")]] * 40
    assert vehicles(script) == [[("KEV55", False, False)], [("WXY12", False, False)]]


def test_the_view_is_the_frame_in_which_the_vehicle_was_read_best():
    first = [[plate("BKV7305", confidence=p)] for p in (0.6, 0.8, 0.7, 0.6)]
    script = first + [[plate("WXY1234")]] * 30
    views = {r.vote.text: r for _, r in follow(script, lambda i: np.full_like(BLANK, i))}
    assert (views["BKV7305"].picture.max(), views["BKV7305"].crop.max()) == (1, 1)
    assert views["WXY1234"].picture.max() == 4


def test_thresholds_can_be_lowered_and_reads_dropped():
    script = [[plate("WXY1234", confidence=0.85)]] * 8
    assert [report.sure for _, report in follow(script, sure_at=0.8)] == [True]
    assert follow(script, min_confidence=0.86) == []


def test_parked_cars_hold_no_frames_but_the_latest():
    tracker, frames = Tracker(TrackerSettings()), []
    reporter = Reporter(tracker)
    for i in range(40):
        frames.append(weakref.ref(pixels := BLANK.copy()))
        plates = [plate(f"{k * 3}1234", y=20 + 60 * n) for n, k in enumerate("ABCD"[: 1 + i // 10])]
        reporter.update(update(tracker, Frame(pixels, i / 10, 0.0), plates), i / 10)
    assert (len(tracker.tracks), sum(frame() is not None for frame in frames)) == (4, 1)


@pytest.mark.parametrize(
    ("first", "gap", "second"),
    [
        (plate("WXY1234"), 0, partial("WXY56")),
        (plate("WXY1234"), 10, partial("WXY12")),
        (plate("WXY1234"), 10, plate("WXY1284", confidence=0.4)),
        (plate("WXY1234", confidence=0.6), 10, plate("WXY1284", confidence=0.6)),
        (partial("WXY12"), 10, partial("WXY56")),
    ],
)
def test_a_hardly_legible_look_alike_that_waits_is_not_lost_to_the_car_before(first, gap, second):
    found = vehicles([[first]] * 40 + [[]] * gap + [[second]] * 40)
    assert sorted(text for ((text, *_),) in found) == sorted([first.text, second.text])


@pytest.mark.parametrize("scrap", ["4804", "480", "48O4"])
@pytest.mark.parametrize("frames", [[5], [5, 6], [0, 20, 40], range(50)], ids=str)
def test_a_second_box_on_a_plate_at_the_edge_is_no_second_vehicle(scrap, frames):
    cut, loose = partial("BC4804", x=0), partial(scrap, x=23, width=210)
    script = [[cut, loose] if i in frames else [cut] for i in range(50)]
    script += [[plate("WBC4804", x=60 + 40 * i)] for i in range(6)] + [[]] * 30
    assert vehicles(script) == [[("BC4804", False, False), ("WBC4804", True, True)]]


def test_a_box_on_one_row_of_a_plate_is_no_second_vehicle():
    both = [plate("QMD31"), plate("31", y=222, confidence=0.55)]
    script = [[plate("QMD31")], both, both, [plate("QMD31")]] + [[]] * 30
    assert vehicles(script) == [[("QMD31", True, True)]]


def test_the_halves_of_a_plate_behind_a_post_leave_no_vehicle_behind():
    halves = [partial("WFC", x=150, width=45), partial("8262", x=220, width=60)]
    script = [halves] * 4 + [[plate("WFC8262", x=190 + 20 * i)] for i in range(6)] + [[]] * 30
    assert vehicles(script) == [[("WFC8262", True, True)]]


@pytest.mark.parametrize("seen", ["672", "1672", "BC1672"])
@pytest.mark.parametrize("lost_frames", [0, 3, 8])
@pytest.mark.parametrize("looks_whole", [False, True])
def test_a_cut_plate_keeps_its_vehicle_though_frames_are_lost(seen, lost_frames, looks_whole):
    tight = plate(seen, x=25, width=80, confidence=0.8) if looks_whole else partial(seen, x=0)
    script = [[tight]] * 8 + [[partial(seen, x=0)]] + [None] * 40 + [[]] * lost_frames
    script += [[plate("WBC1672", x=x, width=140)] for x in range(60 + 35 * lost_frames, 480, 30)]
    assert [[report[:2] for report in own] for own in vehicles(script)] == [
        [(seen, False), ("WBC1672", True)]
    ]
