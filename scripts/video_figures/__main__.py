"""The figures for video and for several cores. They need ffmpeg, and the real plates.

python scripts/video_figures cpu|cores|small DATA [--folder KEPT] [--split val]

cpu    the CPU time of watching 1080p files and cameras, against decoding alone
cores  lpr-read's wall time on one core, against two
small  the errors on small plates of a vote over frames, against reading whole tracks

Recordings are made from DATA's photographs. They are kept in --folder, for the next run.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))  # for the tests' servers

import cores
import cpu
import cv2
import small_plates

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("figure", choices=["cpu", "cores", "small"])
parser.add_argument("data", type=Path)
parser.add_argument("--folder", type=Path)
parser.add_argument("--split", choices=["test", "val"], default="test")
arguments = parser.parse_args()
cv2.setNumThreads(1)
with tempfile.TemporaryDirectory() as work:
    (folder := arguments.folder or Path(work)).mkdir(exist_ok=True)
    script = {"cpu": cpu, "cores": cores, "small": small_plates}[arguments.figure]
    script.main(arguments.data.resolve(), folder.resolve(), arguments.split)
