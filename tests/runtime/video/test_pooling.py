"""What a whole track says that none of its frames does."""

import cv2
import numpy as np
from footage import draw_street

from lpr import CameraSettings, Candidate, Plate, TrackerSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.lookout import Lookout
from lpr.runtime.video.pooling import pool
from lpr.runtime.video.stacking import Cutout, stacked
from lpr.runtime.video.voting import Evidence, Sighting, vote

SETTINGS = TrackerSettings()
CORNERS = np.array([[10, 8], [110, 8], [110, 32], [10, 32]], np.float32)


def sighting(reader, steps, confidence=0.5, whole=True):
    """`steps` has a character for each, or the shares of several. The crop is blank."""
    decoder = reader.pipeline.decoder
    probs = np.full((2 * len(steps), decoder.classes), 1e-7)
    probs[1::2, 0] = 1
    for i, step in enumerate(steps):
        for character, share in ({step: 1} if isinstance(step, str) else step).items():
            probs[2 * i, decoder.alphabet.encode(character)[0]] = share
    (path,) = decoder.best_paths(probs[None])
    text = decoder.alphabet.decode(path.labels)
    each, candidates = (confidence,) * len(text), (Candidate(text, confidence),)
    plate = Plate(text, confidence, each, (), (200, 200, 300, 230), candidates, whole)
    evidence = Evidence((path,), Cutout(np.zeros((40, 120), np.uint8), CORNERS))
    return Sighting.of(plate, (0, 0, 640, 400), SETTINGS, evidence)


def test_every_frames_second_choice_beats_first_choices_that_others_rule_out(reader):
    reads = [sighting(reader, [*"WXY12", {c: 0.6, "3": 0.4}, "4"]) for c in "8895"]
    pooled = pool(reader.pipeline, reads, voted := vote(reads))
    assert (voted.text, pooled.text, pooled.clear_reads) == ("WXY1284", "WXY1234", 0)
    assert pooled.confidence <= voted.confidence


def test_a_fault_that_all_frames_share_gains_no_confidence(reader):
    reads = [sighting(reader, [*"WXY12", {"8": 0.6, "3": 0.4}, "4"], 0.6)] * 10
    assert pool(reader.pipeline, reads, vote(reads)) == vote(reads)


def test_reads_that_all_agree_are_no_surer_than_each_is(reader):
    """A post hides the same character in every frame."""
    reads = [sighting(reader, "WXY123", 0.88 + i / 1000) for i in range(10)]
    result = pool(reader.pipeline, reads, vote(reads))
    assert (result.confidence < SETTINGS.sure_at, result.clear_reads) == (True, 0)


def test_stacking_fits_the_crops_and_cancels_their_noise(render):
    clean, rng = cv2.resize(render("WXY 1234").image, (160, 48)), np.random.default_rng(0)

    def crop(dx, noise):
        moved = np.roll(clean, dx, axis=1) + rng.normal(0, noise, clean.shape)
        return Cutout(np.clip(moved, 0, 255).astype(np.uint8), CORNERS)

    shifts = (0, 1, -1, 2, -2, 1, -1, 0)
    ideal, few, many = (
        stacked([crop(dx, noise) for dx in shifts[:count]]).astype(float)
        for noise, count in ((0, 8), (12, 2), (12, 8))
    )
    assert np.abs(ideal - clean).mean() < np.abs(np.roll(clean, 1, axis=1) - clean * 1.0).mean()
    assert np.abs(many - ideal).mean() < 0.65 * np.abs(few - ideal).mean()
    assert stacked([crop(0, 0), Cutout(rng.integers(0, 255, (48, 160), np.uint8), CORNERS)]) is None


def test_small_plates_are_read_better_from_their_tracks_and_never_wrongly_sure(reader):
    numbers = "WXY 1234,JJJ 8888,BKV 7305,PMA 562,WFC 8262,JCT 4096,BXL 8438,PNE 5170".split(",")
    rng, single, tracked = np.random.default_rng(0), [], []
    for number in numbers:
        lookout, text, found = Lookout(CameraSettings(), reader), number.replace(" ", ""), []
        for i in range(14):
            scene = draw_street([(number, 250 + 7 * i, 200 + i, 128)])[0][..., 0]
            small = cv2.resize(scene, (160, 100), interpolation=cv2.INTER_AREA)
            small = np.clip(small + rng.normal(0, 8, small.shape), 0, 255).astype(np.uint8)
            found += lookout.look(Frame(small, i / 8, 0.0))
            single += [text in [plate.text for plate in reader.read(small)]] * (i % 3 == 0)
        found += lookout.finish()
        tracked.append(text in [report.vote.text for report in found])
        assert all(report.vote.text == text for report in found if report.sure)
    assert np.mean(tracked) >= min(np.mean(single) + 0.2, 1), (np.mean(single), tracked)
