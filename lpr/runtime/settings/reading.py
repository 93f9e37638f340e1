"""The thresholds by which a picture becomes plates."""

from typing import NamedTuple

from lpr.runtime.pipeline.crop_filter import CropFilter
from lpr.runtime.settings.base import Settings


class DecoderSettings(Settings, frozen=True, kw_only=True):
    """How the recogniser's output becomes ranked texts."""

    search_below: float = 0.9
    """A greedy read at least this probable stands, but for O against 0 and I against 1."""
    search_above: float = 0.002
    """A greedy read this improbable is noise, and a search for better texts would waste time."""
    grammar_prior: float = 8.0
    """How many times likelier a text is, before looking, for having one of the region's formats."""
    look_alike_share: float = 0.02
    """Many plates print O as 0 and I as 1, so a text is at least this share as probable as one
    that differs only in those."""
    look_alike_prior: float = 200.0
    """How many times likelier such a text is for being the only one of the two in a format.
    With the share above, it wins against the clearest read, but is not sure."""
    min_rival_probability: float = 0.0
    """Further candidates that need a character less likely than this are not looked for.
    Raising it makes a `top_k` above 1 faster, and never changes the first candidate."""

    def __post_init__(self) -> None:
        self._require_between(0, 1, "search_below", "search_above", "min_rival_probability")
        self._require_positive("grammar_prior")


class PlateEvidence(NamedTuple):
    """The terms of the log-odds that a read is a plate: their values, or their weights."""

    bias: float
    detection: float
    """The log-odds of the plate detector's score."""
    row_score: float
    """And of the row detector's."""
    row_flag: float
    """The row detector's own `is_plate`."""
    text_flag: float
    """The recogniser's."""
    legibility: float
    """The logarithm of the text's probability. Grilles and lamps read badly."""
    in_format: float
    """1 if the text has one of the region's formats, -1 if it has none, and 0 with no region."""
    sign_wording: float
    """1 if the text is so, and else 0; so too for the rest."""
    long_number: float
    """Nine digits or more, as in a telephone number. Few countries' plates have so many."""
    short_number: float
    """Up to four digits and no letter. The recogniser cannot tell these from a sign's."""
    only_letters: float
    only_digits: float
    one_character: float


class CropEvidence(NamedTuple):
    """Those that count where the caller says that a picture is a plate's crop. The question is then
    only whether it shows a number at all: TIME 42 may be somebody's."""

    bias: float
    row_score: float
    row_flag: float
    legibility: float


class WholeEvidence(NamedTuple):
    """The terms of the log-odds that all of a plate is in view."""

    bias: float
    row_flag: float
    text_flag: float


class AcceptanceSettings(Settings, frozen=True, kw_only=True):
    """What counts as a plate, and as a whole one. `pipeline/acceptance.py` applies these."""

    plate_weights: PlateEvidence = PlateEvidence(
        bias=-2.26,
        detection=0.57,
        row_score=-0.19,
        row_flag=0.38,
        text_flag=0.7,
        legibility=0.83,
        in_format=1.0,
        sign_wording=-4.0,
        long_number=-0.89,
        short_number=3.02,
        only_letters=-1.97,
        only_digits=-0.57,
        one_character=-4.25,
    )
    """Fitted on validation pictures by `scripts/fit_confidence.py`, as are the next two and
    `close_up_log_odds`."""
    crop_weights: CropEvidence = CropEvidence(
        bias=0.47, row_score=0.87, row_flag=0.12, legibility=1.16
    )
    whole_weights: WholeEvidence = WholeEvidence(bias=-1.58, row_flag=0.56, text_flag=0.48)
    text_exponent: float = 0.75
    """Training's pictures are harder than real ones, which makes the recogniser too modest. So its
    probability is raised to this power. Validation crops fit 0.6 best; this errs towards doubt."""
    min_plate_probability: float = 0.7
    """A read is given from this probability of being a plate. On validation pictures it halves the
    false plates that 0.5 lets through, and loses next to no real one."""
    min_usual_probability: float = 0.4
    """But a false plate is seldom five or more letters and digits, and losing a real one costs
    more than an unsure read of a sign. So such a text needs only this."""
    min_partial_probability: float = 0.95
    """In a scene, one that is not whole needs this much: scraps of signs look so too."""
    min_text_probability: float = 0.02
    """A text under this is hopeless, and is not given."""
    second_look_below: float = 0.97
    """A first read less probable than this is made again in other ways, and the reads are pooled.
    It is above what counts as sure, so that a read which only just is must hold up."""

    # Saving time in a scene.
    hope_from_rows: float = 5.5
    """A box is not read if the log-odds of its detection, its rows' score and their `is_plate` add
    up to less. On validation frames that spares half of the false boxes, and loses no plate."""
    hope_from_text: float = 9.0
    """Nor is it read again, if they add up to less than this with the recogniser's `is_plate`."""
    hope_from_detection: float = 3.0
    """But one that the detector is this sure of, in log-odds, is read in any case: the flags may
    be against it only because its box cuts it."""
    poor_read_below: float = 0.5
    """A read under this probability is far from sure, so it does no harm to leave it at that."""
    hope_from_poor_read: float = 13.0
    """It gets no second look or wider box if the sum for `hope_from_text`, plus the logarithm of
    its probability, is less. On validation frames that spares most of the work on false boxes."""
    settled_at: float = 0.9
    """A plate with this confidence is not read through the other boxes that hold it."""

    # Plates that an edge may have cut.
    min_room: float = 0.4
    """In row heights, beside the text. With less, there may be another character out of view."""
    edge_share: float = 0.02
    """A box that comes within this share of its width of the frame's side may go on beyond it."""
    whole_at_edge: float = 0.3
    """The most that such a plate's probability of being whole can be."""
    crop_min_text_area: float = 0.12
    """Text that covers more of a picture makes it a crop, whose edges are near on purpose."""

    # A whole picture, which may itself be a plate's crop.
    close_up_max_aspect: float = 8.0
    """A picture wider than this many times its height is no crop: plates are not so long."""
    close_up_min_fill: float = 0.3
    """The share of the picture's width that the text must span."""
    close_up_log_odds: float = 4.2
    """Stands in for the detector. It is modest, since a close-up may as well be of a sign."""
    close_up_weight: float = 0.9
    """Ranks it against detected plates: a good box around the same text gives the better read."""
    close_up_first_side: int = 480
    """A picture with no longer side is tried as a crop before it is searched. A larger one is
    tried after, and only if it does not plainly hold a small whole plate."""
    close_up_sure_fill: float = 0.5
    """Text this wide leaves no room for another plate, so the search can be skipped."""
    close_up_sure_confidence: float = 0.9
    """Provided that it reads this clearly."""


class ReaderSettings(Settings, frozen=True, kw_only=True):
    """How pictures become plates. A bundle's manifest sets the few that depend on its weights."""

    detection_threshold: float = 0.4
    """The score from which a box is a detection, and is read. Few under it would be accepted."""
    plate_cell_score: float = 0.4
    """Cells above this are averaged into a box. It shapes the boxes and does not choose among them,
    so it is lower: a plate's outer cells score less, but place its corners best."""
    duplicate_iou: float = 0.7
    """Boxes this alike are one detection. One that differs more is read if the first fails."""
    box_growth: float = 0.25
    """Of its size, on every side: how far a box that may cut its plate is widened."""
    max_plates: int = 48
    """The most that a frame gives, which bounds its time."""
    min_crop_side: int = 7
    """In pixels. A smaller crop holds no legible character."""
    duplicate_cover: float = 0.4
    """Two reads are of one plate if this share of the smaller box lies in the other."""
    row_threshold: float = 0.7
    """Cells above this share of a crop's best score propose a row."""
    min_row_score: float = 0.1
    """Cells under this are background, however faint the rest of the crop is."""
    crop_filter: CropFilter = CropFilter()
    decoder: DecoderSettings = DecoderSettings()
    acceptance: AcceptanceSettings = AcceptanceSettings()

    def __post_init__(self) -> None:
        self._require_between(0, 1, "detection_threshold", "plate_cell_score")
        self._require_between(0, 1, "row_threshold", "min_row_score")
        self._require_between(0, 1, "duplicate_iou", "duplicate_cover")
        self._require_positive("max_plates", "min_crop_side")
