"""An H.264 camera that shows the same drawn cars over and over, and notes when each appears."""

import subprocess
import time
from pathlib import Path
from random import Random

from footage import draw_street
from servers import WebServer

SIZE, RATE, CARS = (1920, 1080), 25, 8
_PLATE_WIDTH, _Y = 200, 700
_FRAMES_IN_VIEW, _PIXELS_A_FRAME = 30, 6
_DELIMITER = b"\0\0\0\1\x09"
"""H.264's mark at the start of each frame."""


def legible_numbers(reader) -> list[str]:
    """Those that the reader is sure of in a still picture, since a car must have a clear frame."""
    rng, numbers = Random(15), []
    while len(numbers) < CARS:
        number = f"W{''.join(rng.choices('ABCEFHKLNPRSTX', k=2))} {rng.randint(1000, 9999)}"
        read = reader.read(_scene(number, 0))
        if [(p.text, p.confidence > 0.95) for p in read] == [(number.replace(" ", ""), True)]:
            numbers.append(number)
    return numbers


def script(numbers: list[str]) -> list[tuple[str | None, int]]:
    """Each frame's car, and for how many frames it has been in view. The gaps are uneven."""
    rng, frames = Random(1), []
    for number in numbers:
        frames += [(None, 0)] * rng.randint(25, 40)
        frames += [(number, step) for step in range(_FRAMES_IN_VIEW)]
    return frames


def encode(path: Path, numbers: list[str]) -> None:
    """4 Mbit/s with sensor noise, a key frame every two seconds and no B-frames, as cameras do."""
    command = (
        f"ffmpeg -v error -y -f rawvideo -pix_fmt bgr24 -s {SIZE[0]}x{SIZE[1]} -r {RATE} -i -"
        " -vf format=yuv420p,noise=c0s=4:c0f=t -c:v libx264 -preset superfast -threads 1"
        f" -b:v 4M -maxrate 4M -bufsize 4M -bf 0 -g {2 * RATE} -x264-params aud=1 -f h264"
    )
    with subprocess.Popen([*command.split(), path], stdin=subprocess.PIPE) as encoder:
        for number, step in script(numbers):
            encoder.stdin.write(_scene(number, step).tobytes())
    assert encoder.returncode == 0


def _scene(number, step):
    cars = [(number, 800 + _PIXELS_A_FRAME * step, _Y, _PLATE_WIDTH)] if number else []
    return draw_street(cars, SIZE)[0]


class Street(WebServer):
    """Gives out frames in real time, for the RTSP server to relay.

    `arrivals` has each car's text, and the time at which its first frame was given out.
    """

    def __init__(self, clip: Path, numbers: list[str], rate: float = RATE):
        super().__init__()
        frames = [_DELIMITER + part for part in clip.read_bytes().split(_DELIMITER)[1:]]
        self._frames, self._rate = list(zip(frames, script(numbers), strict=True)), rate
        self.url, self.arrivals = f"http://127.0.0.1:{self.port}/live.h264", []

    def handle(self, request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        head, due = b"--frame\r\nContent-Type: video/x-h264\r\nContent-Length: %d\r\n\r\n", 0.0
        while not self.closed:
            for data, (number, step) in self._frames:
                due = max(due + 1 / self._rate, time.monotonic())
                time.sleep(max(due - time.monotonic(), 0))
                if number and not step:
                    self.arrivals.append((number.replace(" ", ""), time.monotonic()))
                request.wfile.write(head % len(data) + data + b"\r\n")
