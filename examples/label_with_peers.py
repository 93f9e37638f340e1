"""Model-labels the boxed plates that have no text, wherever two other readers agree on one.

python examples/label_with_peers.py FRAMES OUT [fast-plate-ocr's ONNX file]
"""

import sys
from collections import Counter
from pathlib import Path

from lpr.benchmarks.peers import open_peer
from lpr.dataset.loading import load_frames
from lpr.dataset.metrics import fold
from lpr.runtime.drafts import Drafts
from lpr.runtime.frames import window_around
from lpr.runtime.images import load_bgr

NARROWEST = 45
MOST_COPIES = 3


def main(frames: Path, out: Path, *model: Path) -> None:
    peers = open_peer("fast-plate-ocr", model, 1), open_peer("rapidocr", (), 1)
    drafts, copies = Drafts(out), Counter()
    for frame in load_frames(frames):
        pixels = load_bgr(frame.path)
        for plate in frame.plates:
            if plate.text or plate.box[2] - plate.box[0] < NARROWEST:
                continue
            x0, y0, x1, y1 = window_around(plate.box, pixels.shape)
            crop = pixels[y0:y1, x0:x1]
            text = peers[0]([crop])[0].plate
            wanted = len(text) >= 5 and copies[text] < MOST_COPIES
            if wanted and fold(text) == fold(peers[1]([crop])[0]):
                copies[text] += 1
                drafts.add(crop, text, 1.0, frame.source)
    print(f"{copies.total()} crops of {len(copies)} plates")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
