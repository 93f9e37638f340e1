"""1080p recordings made from real photographs and clips, as a CCTV camera would encode them."""

import subprocess
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from lpr.dataset.loading import load_frames

WIDTH, HEIGHT, RATE = 1920, 1080, 25
_ENCODE = (
    "-c:v libx264 -preset veryfast -bf 0 -g 50 -pix_fmt yuv420p -b:v 4M -maxrate 4M -bufsize 4M"
)
_SENSOR_NOISE = "noise=c0s=6:c0f=t"
_CAR = 2.2, 2.2, 0.7
"""How far a photograph is kept to each side of its plate, above and below, in plate widths."""


@dataclass(frozen=True)
class Car:
    text: str
    picture: np.ndarray
    centre: tuple[float, float]
    width: float
    """These two are the plate's."""


def cars_in(labels, least=80):
    """Each labelled vehicle whose plate is large enough not to be enlarged much."""
    cars = {}
    for frame in load_frames(labels):
        plate = max(frame.plates, key=lambda plate: plate.box[2] - plate.box[0])
        x0, y0, x1, y1 = plate.box
        if plate.text and (width := x1 - x0) >= least:
            x, y, (side, above, below) = (x0 + x1) / 2, (y0 + y1) / 2, _CAR
            left, top = max(round(x - side * width), 0), max(round(y - above * width), 0)
            part = np.s_[top : round(y + below * width), left : round(x + side * width)]
            picture = cv2.imread(str(frame.path))[part]
            cars.setdefault(plate.text, Car(plate.text, picture, (x - left, y - top), width))
    return Random(0).sample(list(cars.values()), len(cars))


def street(labels):
    """A photograph with no plate, under a camera's running clock. Gives frame n."""
    photo = cv2.resize(cv2.imread(str(load_frames(labels)[0].path)), (WIDTH, HEIGHT))

    def draw(n):
        clock = f"2027-01-04 08:{n // RATE // 60:02}:{n // RATE % 60:02}"
        return cv2.putText(photo.copy(), clock, (40, 60), 0, 1.4, (255, 255, 255), 3)

    return draw


def paste(frame, car, x, y, plate_width):
    scale = plate_width / car.width
    picture = cv2.resize(car.picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, top = round(x - scale * car.centre[0]), round(y - scale * car.centre[1])
    picture = picture[max(-top, 0) : HEIGHT - top, max(-left, 0) : WIDTH - left]
    left, top = max(left, 0), max(top, 0)
    frame[top : top + len(picture), left : left + picture.shape[1]] = picture


def traffic(cars, draw_street, frames_each, apart, widths):
    """Cars come down two lanes in turn, `apart` frames from each other, and grow as they come."""
    for n in range(apart * (len(cars) - 1) + frames_each + 1):
        frame = draw_street(n)
        for i, car in enumerate(cars):
            if 0 <= (age := n - apart * i - 1) < frames_each:
                t = age / (frames_each - 1)
                x = WIDTH / 2 + (-1) ** i * (250 + 250 * t)
                paste(frame, car, x, 300 + 620 * t, widths[0] + t * (widths[1] - widths[0]))
        yield frame


def record(path, frames, size=(WIDTH, HEIGHT), rate=RATE):
    raw = f"-f rawvideo -pix_fmt bgr24 -s {size[0]}x{size[1]} -r {rate} -i - -vf format=yuv420p,"
    command = f"ffmpeg -v error {raw}{_SENSOR_NOISE} {_ENCODE}".split()
    with subprocess.Popen([*command, path], stdin=subprocess.PIPE) as encoder:
        for frame in frames:
            encoder.stdin.write(frame.tobytes())


def enlarge(clip, path):
    """A small clip at 1080p, with each of its frames shown once, at 25 a second."""
    filters = f"setpts=N/{RATE}/TB,scale=1440:{HEIGHT},pad={WIDTH}:{HEIGHT}:240,{_SENSOR_NOISE}"
    options = f"-vf {filters} -r {RATE} -an {_ENCODE}".split()
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *options, path], check=True)


def recordings(data, folder, split):
    """By name: each recording, made unless it is in `folder` already, and the plates in it."""
    cars = cars_in(data / {"test": "frames-test-my.csv", "val": "frames-val.csv"}[split])
    empty = street(data / f"frames-{split}-no-plate.csv")
    scripts = {
        "traffic": (cars[:20], traffic(cars[:20], empty, 50, 25, (70, 170))),
        "empty street": ([], map(empty, range(20 * RATE))),
        "three frames each": (cars[:20], traffic(cars[:20], empty, 3, 7, (110, 130))),
        "50-pixel plates": (cars[:12], traffic(cars[:12], empty, 30, 15, (50, 50))),
    }
    made = {}
    for name, (shown, frames) in scripts.items():
        if not (path := folder / f"{name}-{split}.mp4".replace(" ", "-")).exists():
            record(path, frames)
        made[name] = path, {car.text for car in shown}
    if split == "test":
        if not (path := folder / "hand-held.mp4").exists():
            enlarge(data / "videos" / "nl-ten-cars.mp4", path)
        made["hand-held"] = path, clips_in(data)[data / "videos" / "nl-ten-cars.mp4"]
    return made


def clips_in(data):
    """Each real clip, and the plates in it."""
    rows = [line.split(",") for line in (data / "videos" / "plates.csv").read_text().splitlines()]
    return {data / "videos" / name: set(plates.split()) for name, plates in rows[1:]}


def hand_held(data, folder):
    """For validation, which has no real clip: a camera that sways in front of each photograph."""
    cars, rng, size = cars_in(data / "frames-val.csv", least=60)[:30], Random(0), (640, 480)

    def frames():
        for car in cars:
            x, y, zoom = rng.uniform(260, 380), rng.uniform(260, 320), rng.uniform(110, 130)
            for _ in range(24):
                x, y, zoom = x + rng.gauss(0, 4), y + rng.gauss(0, 3), zoom * rng.gauss(1, 0.008)
                scale = zoom / car.width
                place = [
                    [scale, 0, x - scale * car.centre[0]],
                    [0, scale, y - scale * car.centre[1]],
                ]
                yield cv2.warpAffine(car.picture, np.array(place), size, borderValue=(90,) * 3)

    if not (path := folder / "hand-held-val.mp4").exists():
        record(path, frames(), size, 12)
    return {path: {car.text for car in cars}}
