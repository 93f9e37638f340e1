"""Read plates with the three ONNX graphs alone, as docs/graphs.md describes. Start a port here.

    pip install numpy opencv-python-headless onnxruntime
    python examples/read_with_onnx.py lpr/models/default examples/street.jpg > reads.jsonl

It prints a line for each picture, in the form that `lpr-bench parity --candidate` takes.
"""

import argparse
import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to Microsoft
import onnxruntime

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp"}
GROUND = 114  # the grey of an empty canvas
THUMBNAIL = 0.2  # of the frame's size on the canvas
HALVE_FROM = 1.6  # a frame that is to be reduced by more is halved first
SIZE_STEP = 32  # the finder's coarsest cells are this many pixels a side
MARGIN = np.array([0.1, 0.2])  # around a plate's box, in its widths and heights
WIDER = 0.25  # of its size, on every side: a second try at a box that may cut its plate
SAME_PLATE = 0.4  # two boxes are of one plate if this share of the smaller lies in the other
LEVEL_ENOUGH = 12  # degrees of tilt that the row detector copes with by itself
CLOSER = np.array([0.9, 0.45])  # in row heights: the room around the text, for a second look
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])  # clockwise from the top left
MAX_ROWS = 4
BEAMS, FAINTEST = 8, 0.001  # the texts that the search keeps, and the least class that it follows
MIN_ROOM = 0.4  # in row heights, beside the text; with less, a character may be cut off
CLOSE_UP = 0.9  # stands in for the finder's score, when a whole frame is tried as a crop
CLOSE_UP_FILL = 0.3  # of its width: with less text, a picture is no crop
SURE = 0.97  # a less probable read gets a second look
SUREST = 8  # log-odds are cut off here, so that no one network outvotes the rest


class Graph:
    """One network, which knows its own sizes and thresholds from its metadata."""

    def __init__(self, bundle: Path, role: str, precision: str) -> None:
        manifest = json.loads((bundle / "manifest.json").read_text(encoding="utf-8"))
        path = bundle / manifest["networks"][role]["files"][precision]["name"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        metadata = self.session.get_modelmeta().custom_metadata_map
        if metadata.get("contract") != "1" or metadata["decoder"] not in ("east-quad", "ctc"):
            sys.exit(f"{path}: not an EAST or CTC graph of contract 1; export the bundle again")
        self.alphabet = metadata["alphabet"]
        self.input, self.output, self.settings = (
            json.loads(metadata[key]) for key in ("input", "output", "settings")
        )
        _, self.height, self.width, _ = self.input["shape"]

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The output for one grey picture, and the log-odds of "is a plate" and "is whole"."""
        (output,) = self.session.run(None, {self.input["name"]: image[None, :, :, None]})[0]
        if not self.output["flags"]:
            return output, np.array([5.5, 7.0])
        return output[..., :-2], output[..., -2:].reshape(-1, 2).mean(axis=0).clip(-SUREST, SUREST)


def log_odds(probability: float) -> float:
    return np.clip(np.log((probability + 1e-9) / (1 - probability + 1e-9)), -SUREST, SUREST)


def regress(weights: dict[str, float], **terms: float) -> float:
    """The logistic function of a weighted sum. Terms that are not given count as 0."""
    total = weights["bias"] + sum(weights.get(name, 0) * value for name, value in terms.items())
    return float(0.5 + 0.5 * np.tanh(total / 2))


def reduced(image: np.ndarray, across: float, down: float) -> tuple[np.ndarray, np.ndarray]:
    """Averaged in whole blocks, so that a bilinear reduction by these ratios does not alias."""
    block = np.clip([int(across + 0.4), int(down + 0.4)], 1, image.shape[::-1])
    fx, fy = 1 / block
    return cv2.resize(image, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA), block


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(
        reduced(image, image.shape[1] / width, len(image) / height)[0], (width, height)
    )


def size_of(quad: np.ndarray) -> np.ndarray:
    """Its width and height, each the mean of two opposite sides."""
    top, right, bottom, left = np.linalg.norm(np.roll(quad, -1, axis=0) - quad, axis=1)
    return np.maximum([(top + bottom) / 2, (left + right) / 2], 1e-3)


def axes_of(quads: list[np.ndarray]) -> np.ndarray:
    """Two unit vectors: along the text, and down it."""
    run, rise = sum(quad[1] + quad[2] - quad[0] - quad[3] for quad in quads)
    return np.array([[run, rise], [-rise, run]]) / max(np.hypot(run, rise), 1e-6)


def regions(maps: np.ndarray, threshold: float, stride: int) -> list[np.ndarray]:
    """EAST's cells as regions of four corners, best supported first."""
    rows, columns = np.nonzero(maps[..., 0] > threshold)
    scores, offsets = maps[rows, columns, 0], maps[rows, columns, 1:].reshape(-1, 4, 2)
    quads = offsets + (np.stack([columns, rows], axis=1)[:, None] + 0.5) * stride
    weights = scores[:, None, None] / (np.abs(offsets[..., :1]) + 16) ** 2
    centres, left, found = quads.mean(axis=1), np.ones(len(quads), bool), []
    while left.any():
        best = np.argmax(scores * left)
        quad = quads[best]
        for _ in range(2):  # again around the mean, which is surer than any one cell
            near = np.abs(centres - quad.mean(axis=0)) <= size_of(quad) * (0.35, 0.4)
            group = left & near.all(axis=1)
            group[best] = True
            quad = (quads * weights)[group].sum(axis=0) / weights[group].sum(axis=0)
        found.append((scores[group].sum(), quad))
        left &= ~group
    return [quad for _, quad in sorted(found, key=lambda region: -region[0])]


def halved_to(image: np.ndarray, width: int, height: int) -> np.ndarray:
    while min(image.shape[1] / width, len(image) / height) >= HALVE_FROM:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height))


def find_plates(finder: Graph, frame: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Each plate's four corners in the frame's pixels, and its score."""
    size, room = np.array(frame.shape[::-1]), np.array([finder.width, finder.height])
    below, beside = (min(*(room / share / size), 1) for share in ((1, 1.2), (1.2, 1)))
    scale = 0.5 if 0.5 < max(below, beside) <= 1 / HALVE_FROM else max(below, beside)
    large = np.maximum(size * scale, 1).astype(int)
    small = np.maximum(large * THUMBNAIL, 1).astype(int)
    sides = [side for side, fit in (((0, 1), below), ((1, 0), beside)) if fit >= scale]
    used = {side: -(-(large + small * side) // SIZE_STEP) * SIZE_STEP for side in sides}
    side = min(sides, key=lambda side: used[side].prod())
    whole = halved_to(frame, *large)
    copies = [(whole, np.zeros(2, int)), (halved_to(whole, *small), (used[side] - small) * side)]
    canvas = np.full((finder.height, finder.width), GROUND, np.uint8)
    for copy, (x, y) in copies:
        canvas[y : y + len(copy), x : x + copy.shape[1]] = copy

    (maps, _), stride, found = finder(canvas), finder.output["stride"], []
    for copy, origin in copies:
        extent = np.array(copy.shape[::-1])
        (x0, y0), (x1, y1) = origin // stride, -(-(origin + extent) // stride)
        cells = maps[y0:y1, x0:x1]
        for quad in regions(cells, finder.settings["cell_score"], stride):
            x, y = np.maximum((quad.min(axis=0) + quad.max(axis=0)) // (2 * stride), 1).astype(int)
            score = float(cells[y - 1 : y + 2, x - 1 : x + 2, 0].max(initial=0))
            if score >= finder.settings["min_score"]:
                in_copy = quad + np.array([x0, y0]) * stride - origin
                found.append((in_copy * size / extent, score))
    return found


def warped(image: np.ndarray, quad: np.ndarray, width: int, height: int) -> np.ndarray:
    """What lies within the four corners, upright and at that size."""
    image, block = reduced(image, *size_of(quad) / (width, height))
    upright = CORNERS * (width, height)
    # Corners are measured from the picture's edge, but OpenCV's pixels from their centres.
    matrix = cv2.getPerspectiveTransform(np.float32(quad / block - 0.5), np.float32(upright - 0.5))
    return cv2.warpPerspective(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def cut_out(frame: np.ndarray, quad: np.ndarray, growth: float) -> tuple[np.ndarray, np.ndarray]:
    """A plate's crop, turned level if it is steep, and the upright box around the plate."""
    centre, size, axes = quad.mean(axis=0), size_of(quad), axes_of([quad])
    extent, scale = size @ np.abs(axes), (1 + 2 * growth) * (1 + 2 * MARGIN)
    box = np.concatenate([centre - extent / 2, centre + extent / 2])
    if axes[0, 0] <= np.cos(np.radians(LEVEL_ENOUGH)):
        corners = (CORNERS - 0.5) * size * scale @ axes + centre
        return warped(frame, corners, *np.ceil(size * scale).astype(int)), box
    ends = np.round([centre - extent * scale / 2, centre + extent * scale / 2]).astype(int)
    (x0, y0), (x1, y1) = np.maximum(ends, 0)
    return frame[y0:y1, x0:x1], box


def choose_rows(quads: list[np.ndarray], settings: dict[str, float]) -> list[np.ndarray]:
    """The regions that are rows of the number, in reading order."""
    tallest, rows = max(size_of(quad)[1] for quad in quads), []
    for quad in map(np.float32, quads):
        repeats = any(
            cv2.intersectConvexConvex(quad, row)[0]
            > settings["max_overlap"] * min(cv2.contourArea(quad), cv2.contourArea(row))
            for row in rows
        )
        if size_of(quad)[1] >= settings["min_height"] * tallest and not repeats:
            rows.append(quad)
    along, down = axes_of(rows)
    lines: list[list[np.ndarray]] = []
    for row in sorted(rows[:MAX_ROWS], key=lambda row: row.mean(axis=0) @ down):
        if not lines or (row - lines[-1][0]).mean(axis=0) @ down > size_of(row)[1] / 2:
            lines.append([])
        lines[-1].append(row)
    return [row for line in lines for row in sorted(line, key=lambda r: r.mean(axis=0) @ along)]


def lay_out_strip(
    recognizer: Graph, crop: np.ndarray, rows: list[np.ndarray], margins: np.ndarray
) -> np.ndarray:
    """The rows with their margins, which are in row heights, upright and side by side."""
    grown = []
    for row in rows:
        x, y = margins * size_of(row)[1] / size_of(row)
        wider = row + (row - row[[1, 0, 3, 2]]) * x
        grown.append(wider + (wider - wider[[3, 2, 1, 0]]) * y)
    shares = np.cumsum([0, *(width / height for width, height in map(size_of, grown))])
    ends = np.round(shares / shares[-1] * (recognizer.width - len(rows))).astype(int)
    parts = zip(grown, np.diff(ends) + 1, strict=True)
    return np.hstack([warped(crop, row, width, recognizer.height) for row, width in parts])


def decode(probabilities: np.ndarray, alphabet: str) -> dict[str, float]:
    """The likeliest texts and their probabilities, by CTC's prefix search. Class 0 is the blank."""
    beams = {"": np.array([1.0, 0.0])}  # by text: its paths that end in a blank, and the others
    for step in probabilities:
        grown: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for text, (after_blank, after_label) in beams.items():
            grown[text][0] += (after_blank + after_label) * step[0]
            for label in np.flatnonzero(step[1:] > FAINTEST):
                character, p = alphabet[label], step[label + 1]
                repeats = text.endswith(character)  # a new one only if a blank came between
                grown[text if repeats else text + character][1] += after_label * p
                grown[text + character][1] += after_blank * p
        beams = dict(sorted(grown.items(), key=lambda beam: -beam[1].sum())[:BEAMS])
    return {text: float(paths.sum()) for text, paths in beams.items()}


def in_format(text: str, recognizer: Graph) -> bool:
    formats = recognizer.settings["formats"]
    return bool(formats and re.fullmatch(formats, text, re.IGNORECASE))


def best_text(recognizer: Graph, outputs: list[np.ndarray]) -> tuple[str, float]:
    """Of one or more strips of the same plate. A text in one of the formats wins a close call."""
    likelihoods: dict[str, float] = defaultdict(float)
    for output in outputs:
        for text, probability in decode(output, recognizer.alphabet).items():
            likelihoods[text] += probability / len(outputs)
    prior = recognizer.settings["format_prior"]
    weights = {t: p * (prior if in_format(t, recognizer) else 1) for t, p in likelihoods.items()}
    text = max(weights, key=weights.__getitem__)
    return text, weights[text] / (sum(weights.values()) + max(1 - sum(likelihoods.values()), 0))


class Read(NamedTuple):
    text: str
    rank: float  # the probability that it is a plate, and that what is in view was read rightly
    whole: float  # and that all of the plate is in view
    fill: float  # the share of the crop's width that the text spans
    room: float  # beside the text, in row heights
    accepted: bool

    def as_plate(self) -> dict:
        return {"text": self.text, "confidence": round(self.rank * self.whole, 4)}


def find_rows(rows: Graph, crop: np.ndarray) -> tuple[list[np.ndarray], float, np.ndarray]:
    """The rows' corners in the crop's pixels, the best cell's score, and the flags."""
    (maps, flags), settings = rows(resized(crop, rows.width, rows.height)), rows.settings
    best = float(maps[..., 0].max())
    threshold = max(settings["cell_share"] * best, settings["cell_score"])
    scale = np.array(crop.shape[::-1]) / (rows.width, rows.height)
    quads = [quad * scale for quad in regions(maps, threshold, rows.output["stride"])]
    return quads and choose_rows(quads, settings), best, flags


def find_rows_again(rows: Graph, crop: np.ndarray, quads: list[np.ndarray]) -> list[np.ndarray]:
    """In a level picture that the text nearly fills, where the row detector does best."""
    axes, room = axes_of(quads), CLOSER * max(size_of(quad)[1] for quad in quads)
    level = np.concatenate(quads) @ axes.T
    low, high = level.min(axis=0) - room, level.max(axis=0) + room
    window = warped(crop, (low + CORNERS * (high - low)) @ axes, rows.width, rows.height)
    scale = (high - low) / (rows.width, rows.height)
    return [(low + quad * scale) @ axes for quad in find_rows(rows, window)[0]] or quads


def read_crop(rows: Graph, recognizer: Graph, crop: np.ndarray, score: float | None) -> Read | None:
    """`score` is the probability of a plate here, before reading; None for a given crop."""
    if min(crop.shape) < 7:  # no character is legible
        return None
    quads, row_score, row_flags = find_rows(rows, crop)
    if not quads:
        return None
    margins = np.array([rows.settings["margin_x"], rows.settings["margin_y"]])
    first, text_flags = recognizer(lay_out_strip(recognizer, crop, quads, margins))
    outputs = [first]
    if max(decode(first, recognizer.alphabet).values()) < SURE and row_flags[0] > 0:
        # Other rows, other margins and a negative make other errors, which are then outvoted.
        closer = find_rows_again(rows, crop, quads)
        strips = (
            lay_out_strip(recognizer, crop, quads, margins * 0.4),
            255 - lay_out_strip(recognizer, crop, closer, margins),
            lay_out_strip(recognizer, crop, closer, margins * 1.8),
        )
        outputs += [recognizer(strip)[0] for strip in strips]
    text, probability = best_text(recognizer, outputs)

    rules = recognizer.settings
    is_plate = regress(
        rules["plate_weights" if score else "crop_weights"],
        detection=log_odds(score or 0),
        row_score=log_odds(row_score),
        row_flag=row_flags[0],
        text_flag=text_flags[0],
        legibility=np.log(probability + 1e-9),
        in_format=(1 if in_format(text, recognizer) else -1) if rules["formats"] else 0,
        long_number=sum(map(str.isdigit, text)) >= 9,
        short_number=text.isdigit() and len(text) <= 4,
        only_letters=text.isalpha(),
        only_digits=text.isdigit(),
        one_character=len(text) == 1,
    )
    whole = regress(rules["whole_weights"], row_flag=row_flags[1], text_flag=text_flags[1])
    xs = np.array(quads)[..., 0]
    fill = np.ptp(xs) / crop.shape[1]
    room = min(xs.min(), crop.shape[1] - xs.max()) / size_of(quads[0])[1]
    usual = len(text) >= 5 and 1 < sum(map(str.isdigit, text)) < min(len(text), 9)
    least = rules["min_plate_probability"]
    likely = is_plate >= (rules.get("min_usual_probability", least) if usual else least)
    accepted = bool(text) and likely and probability >= rules["min_text_probability"]
    return Read(text, is_plate * probability, whole, fill, room, accepted)


def cover(a: list[float], b: list[float]) -> float:
    """The share of the smaller box that lies in the other."""
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return shared / min(np.subtract(box[2:], box[:2]).prod() for box in (a, b))


def read_frame(finder: Graph, rows: Graph, recognizer: Graph, frame: np.ndarray) -> list[dict]:
    found = []
    for quad, score in find_plates(finder, frame):
        crop, box = cut_out(frame, quad, 0)
        read = read_crop(rows, recognizer, crop, score)
        if read and (read.whole < 0.5 or read.room < MIN_ROOM):
            read = read_crop(rows, recognizer, cut_out(frame, quad, WIDER)[0], score) or read
        if read and read.accepted:
            found.append((read, box.round(1).tolist()))
    plates: list[dict] = []
    for read, box in sorted(found, key=lambda pair: -pair[0].rank):
        if all(cover(box, plate["box"]) < SAME_PLATE for plate in plates):
            plates.append(read.as_plate() | {"box": box})
    # The picture may itself be a plate's crop, too large for the finder.
    if not plates and (read := read_crop(rows, recognizer, frame, CLOSE_UP)):
        return [read.as_plate()] if read.accepted and read.fill >= CLOSE_UP_FILL else []
    return plates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+", help="files, or folders of them")
    parser.add_argument("--crop", action="store_true", help="they are localised plates")
    parser.add_argument("--precision", default="fp32", choices=["fp32", "fp16", "int8"])
    parser.add_argument("--any-format", action="store_true", help="prefer no region's formats")
    arguments = parser.parse_args()
    finder, rows, recognizer = (
        Graph(arguments.bundle, role, arguments.precision)
        for role in ("plates", "rows", "recognizer")
    )
    if arguments.any_format:
        recognizer.settings["formats"] = None
    for given in arguments.pictures:
        inside = sorted(path for path in given.rglob("*") if path.suffix.lower() in SUFFIXES)
        for path in inside if given.is_dir() else [given]:
            if (colour := cv2.imread(str(path))) is None:
                sys.exit(f"{path}: not a picture that OpenCV reads")
            grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
            if arguments.crop:
                read = read_crop(rows, recognizer, grey, None)
                plates = [read.as_plate()] if read and read.accepted else []
            else:
                plates = read_frame(finder, rows, recognizer, grey)
            print(json.dumps({"source": str(path), "plates": plates}))


if __name__ == "__main__":
    main()
