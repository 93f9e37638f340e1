"""Long measurements against real servers on loopback. They are not part of the test suite.

python scripts/endurance.py streams    four 1080p cameras for a minute
python scripts/endurance.py serve      lpr-serve's cost, then 16 clients for a minute
python scripts/endurance.py memory     lpr-serve's peak with one worker, on the largest pictures
"""

import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from urllib.request import urlopen

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))  # for the tests' servers

from footage import drive, write_clip
from PIL import Image
from servers import RtspCamera, Serving, megabytes
from support import SAMPLE, SAMPLES, STREET

from lpr import PlateReader, Watcher

NUMBERS = ("WXY 1234", "JJJ 8888", "BKV 7305", "PMA 562")
LARGEST = {
    "rgba.png": ("RGBA", 8900, {}),
    "rgb.jpg": ("RGB", 8900, {}),
    "cmyk.jpg": ("CMYK", 7250, {}),
    "progressive.jpg": ("RGB", 7950, {"progressive": True, "subsampling": 0}),
    "rgb.webp": ("RGB", 6300, {"method": 0}),
    "one-strip.tiff": ("RGBA", 8900, {"compression": "tiff_deflate", "strip_size": 1 << 30}),
}
"""A mode, a side just under the server's limit for that kind, and Pillow's options."""


def traffic(folder, size, minutes):
    """H.264 at 15 frames a second, with sensor noise: a car every three seconds."""
    width, height = size
    ends = (0.2 * width, 0.4 * height), (0.8 * width, 0.6 * height)
    script = [cars for n in NUMBERS for cars in drive(n, 45, *ends, width // 8)]
    bits = f"{2 * width * height}"
    noisy = ("-vf", "noise=alls=6:allf=t", "-b:v", bits, "-maxrate", bits, "-bufsize", bits)
    once = write_clip(folder / "once.mp4", script, 15, size, noisy)
    loops = str(minutes * 60 * 15 // len(script))
    command = ["ffmpeg", "-v", "error", "-stream_loop", loops, "-i", once, "-c", "copy"]
    subprocess.run([*command, folder / "loop.mp4"], check=True)
    return folder / "loop.mp4"


def streams(folder):
    clip = traffic(folder, (1920, 1080), minutes=2)
    with ExitStack() as stack:
        cameras = [stack.enter_context(RtspCamera(clip)) for _ in range(4)]
        watcher, events = stack.enter_context(Watcher([camera.url for camera in cameras])), []
        threading.Thread(target=events.extend, args=(watcher,), daemon=True).start()
        time.sleep(10)
        looks, cpu, seen = dict(watcher.looks), time.process_time(), len(events)
        time.sleep(60)
        print(
            "looks a second:",
            [round((watcher.looks[name] - looks[name]) / 60, 1) for name in looks],
        )
        print(f"cores used: {(time.process_time() - cpu) / 60:.2f}")
        print(
            f"events: {len(events) - seen} for 80 cars; texts: {sorted({e.text for e in events})}"
        )


def serve(_folder):
    files, reader = [STREET, *sorted(SAMPLES.glob("*.jpg"))], PlateReader()
    expected = [[(plate.text, plate.confidence) for plate in reader.read(file)] for file in files]
    with Serving() as server:
        for file in (SAMPLE, STREET):
            request, times = server.request(file), []
            for _ in range(500):
                start = time.perf_counter()
                reader.read(file)
                middle = time.perf_counter()
                urlopen(request).read()
                times.append((middle - start, time.perf_counter() - middle))
            direct, served = (1000 * median(column) for column in zip(*times, strict=True))
            print(f"{file.name}: {direct:.2f} ms in Python, {served:.2f} ms over HTTP")

        def client(deadline):
            rounds = 0
            while time.monotonic() < deadline:
                assert list(map(server.read, files)) == expected
                rounds += 1
            return rounds * len(files)

        with ThreadPoolExecutor(16) as pool:
            print(sum(pool.map(client, [time.monotonic() + 60] * 16)), "right answers, no error")


def memory(folder):
    for name, (mode, side, options) in LARGEST.items():
        picture = Image.new("RGB", (side, side), "grey")
        picture.paste(Image.open(STREET).resize((2160, 1080)))
        picture.convert(mode).save(folder / name, **options)
        with Serving("--workers", "1") as server:
            plates = [len(server.read(folder / name)) for _ in range(2)]
            print(f"{name}: {megabytes(server.process, 'VmHWM')} MB; plates read: {plates}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        {"streams": streams, "serve": serve, "memory": memory}[sys.argv[1]](Path(work))
