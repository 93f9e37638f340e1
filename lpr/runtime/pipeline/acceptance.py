"""What counts as a plate, and how far its read is to be trusted. Every such decision is made here.

A read's confidence is the product of three probabilities: that the picture is a plate, that all of
the plate is in view, and that its characters were read rightly. The first two come from logistic
regressions over the evidence, whose weights `AcceptanceSettings` holds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lpr.runtime.pipeline.flags import Flags
from lpr.runtime.pipeline.rows import Rows
from lpr.runtime.settings import AcceptanceSettings, CropEvidence, PlateEvidence, WholeEvidence
from lpr.runtime.text.decoder import Reading
from lpr.runtime.text.grammar import Grammar
from lpr.runtime.text.sign_words import is_sign_wording

WHOLE_FROM = 0.5
"""A plate is called whole if that is likelier than not."""
_SUREST = 8.0
"""Log-odds are cut off here, so that no one network can outvote all the other evidence."""
_USUAL_LENGTH = 5
"""Nearly all plates have this many characters, with a letter and two digits among them."""
_PHONE_DIGITS = 9
_LONGEST_TWO_ROWS = 11
"""Characters, as on an Indian plate, when each of its rows has both letters and digits."""
_USUAL_TEXT, _UNUSUAL_TEXT = Flags(5.5, 7.0), Flags(2.3, 7.0)
"""What stands in for the flags of a network that has none, by the look of the text."""


@dataclass(frozen=True)
class Observation:
    """All that the row detector and the recogniser say of one crop."""

    reading: Reading
    row_score: float
    row_flags: Flags | None
    text_flags: Flags | None


class Judgement(NamedTuple):
    is_plate: float
    whole: float
    right: float
    """That the characters in view were read rightly."""


CERTAIN = Judgement(1.0, 1.0, 1.0)


def log_odds(probability: float) -> float:
    return _limited(math.log((probability + 1e-9) / max(1 - probability, 1e-9)))


def _limited(value: float) -> float:
    return _SUREST if value > _SUREST else max(value, -_SUREST)


def _is_usual(text: str) -> bool:
    digits = sum(map(str.isdigit, text))
    return len(text) >= _USUAL_LENGTH and 1 < digits < min(len(text), _PHONE_DIGITS)


def _flags_of(seen: Observation) -> tuple[Flags, Flags]:
    if seen.row_flags and seen.text_flags:
        return seen.row_flags, seen.text_flags
    guess = _USUAL_TEXT if _is_usual(seen.reading.candidates[0].text) else _UNUSUAL_TEXT
    return seen.row_flags or guess, seen.text_flags or guess


def plate_evidence(seen: Observation, detection: float) -> PlateEvidence:
    """`detection` is the log-odds of a plate at this place, before it was read."""
    best, (rows, text) = seen.reading.candidates[0], _flags_of(seen)
    return PlateEvidence(
        bias=1.0,
        detection=detection,
        row_score=log_odds(seen.row_score),
        row_flag=_limited(rows.is_plate),
        text_flag=_limited(text.is_plate),
        legibility=_legibility(seen),
        in_format={True: 1, False: -1, None: 0}[seen.reading.in_format],
        sign_wording=is_sign_wording(best.text),
        long_number=sum(map(str.isdigit, best.text)) >= _PHONE_DIGITS,
        short_number=best.text.isdigit() and len(best.text) < _USUAL_LENGTH,
        only_letters=best.text.isalpha(),
        only_digits=best.text.isdigit(),
        one_character=len(best.text) == 1,
    )


def crop_evidence(seen: Observation) -> CropEvidence:
    return CropEvidence(
        bias=1.0,
        row_score=log_odds(seen.row_score),
        row_flag=_limited(_flags_of(seen)[0].is_plate),
        legibility=_legibility(seen),
    )


def _legibility(seen: Observation) -> float:
    return math.log(seen.reading.candidates[0].probability + 1e-9)


def whole_evidence(seen: Observation) -> WholeEvidence:
    rows, text = _flags_of(seen)
    return WholeEvidence(bias=1.0, row_flag=_limited(rows.whole), text_flag=_limited(text.whole))


def _regress(weights: tuple[float, ...], evidence: tuple[float, ...]) -> float:
    total = sum([weight * value for weight, value in zip(weights, evidence, strict=True)])
    return 0.5 + 0.5 * math.tanh(total / 2)  # the logistic function, with no overflow


def judge(
    seen: Observation, detection: float | None, settings: AcceptanceSettings
) -> Judgement | None:
    """The three probabilities, or None if there is no plate. A given crop has no `detection`."""
    if detection is None:
        is_plate = _regress(settings.crop_weights, crop_evidence(seen))
    else:
        is_plate = _regress(settings.plate_weights, plate_evidence(seen, detection))
    best = seen.reading.candidates[0]
    least = (
        settings.min_usual_probability if _is_usual(best.text) else settings.min_plate_probability
    )
    if is_plate < least or best.probability < settings.min_text_probability:
        return None
    whole = _regress(settings.whole_weights, whole_evidence(seen))
    if whole < WHOLE_FROM and detection is not None and is_plate < settings.min_partial_probability:
        return None
    return Judgement(is_plate, whole, best.probability**settings.text_exponent)


def has_hope(
    detection: float, rows: Rows, text_flags: Flags | None, settings: AcceptanceSettings
) -> bool:
    """Whether a box in a scene is worth more work, before the first read or with its flags."""
    if not rows.flags or detection >= settings.hope_from_detection:
        return True
    least = settings.hope_from_text if text_flags else settings.hope_from_rows
    return _hope(detection, rows.score, rows.flags, text_flags) >= least


def _hope(detection: float, row_score: float, *flags: Flags | None) -> float:
    return detection + log_odds(row_score) + sum([each.is_plate for each in flags if each])


def is_past_mending(
    detection: float,
    row_score: float,
    flags: tuple[Flags | None, Flags | None],
    probability: float,
    settings: AcceptanceSettings,
) -> bool:
    """Whether a box in a scene reads so badly, and is so unlike a plate, that one look will do."""
    if probability >= settings.poor_read_below or not all(flags):
        return False
    hope = _hope(detection, row_score, *flags) + math.log(probability + 1e-9)
    return hope < settings.hope_from_poor_read


def needs_second_look(
    probability: float, row_flags: Flags | None, settings: AcceptanceSettings
) -> bool:
    """For a first read of that probability. Time is not spent on what seems to be no plate."""
    if probability >= settings.second_look_below:
        return False
    return row_flags.is_plate > 0 if row_flags else probability > settings.min_text_probability


def looks_whole(seen: Observation, settings: AcceptanceSettings) -> bool:
    return _regress(settings.whole_weights, whole_evidence(seen)) >= WHOLE_FROM


def is_two_plates(rows: Sequence[str], grammar: Grammar | None) -> bool:
    """Whether these rows' texts are each a number by itself, and together are none."""
    if len(rows) != 2 or (grammar and grammar.accepts("".join(rows))):
        return False
    if grammar and all(map(grammar.accepts, rows)):
        return True
    return all(map(_is_usual, rows)) and len("".join(rows)) > _LONGEST_TWO_ROWS


def may_be_close_up(shape: tuple[int, ...], settings: AcceptanceSettings) -> bool:
    """Whether a picture of this height and width could itself be a plate's crop."""
    return shape[1] <= settings.close_up_max_aspect * shape[0]
