"""A large history, written by the site's own code, and the searches to time on it."""

import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from support import event

from lpr import Candidate, Listing
from lpr.runtime.events.event import utc
from lpr.serve.site import records
from lpr.serve.site.history_file import open_to_write

DAYS = 29
OLDEST_PLATE = "ZA4567"


def fill(path: Path, count: int) -> None:
    """Entries and exits of `count` / 5 plates, at random. They have no pictures."""
    rng, now = Random(0), time.time()
    letters = "ABCDEFGHJKLMNPQRSTUVWXY"
    plates = [
        rng.choice("BJPW") + "".join(rng.choices(letters, k=2)) + str(rng.randint(1, 9999))
        for _ in range(count // 5)
    ]
    listed = Listing("residents", {"name": "A resident's name", "unit": "A-12-3"})
    with closing(open_to_write(path)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000")
        with db:
            for n in range(count):
                text, role = (
                    rng.choice(plates) if n else OLDEST_PLATE,
                    rng.choice(["entry", "exit"]),
                )
                made = event(
                    text,
                    camera=role,
                    time=utc(now - DAYS * 24 * 3600 * (1 - n / count)),
                    candidates=(Candidate(text, 0.9876),),
                    listed=listed if n % 2 else None,
                )
                records.add(db, records.Record(vars(made), role))


def searches() -> dict[str, str]:
    def day(ago):
        return f"{datetime.now() - timedelta(days=ago):%Y-%m-%d}"

    return {
        "The newest": "events",
        "Two characters": "events?plate=wx",
        "Four digits": "events?plate=1234",
        "The oldest event's plate": f"events?plate={OLDEST_PLATE}",
        "A plate that is not there": "events?plate=ZZZ9999",
        "The same, with a camera": "events?plate=ZZZ9999&camera=exit",
        "A look-alike of thousands, exactly": "events?plate=I2&exact=1",
        "A camera with no events": "events?camera=other",
        "A camera and a day": f"events?camera=exit&since={day(20)}&until={day(20)}",
        "Who is inside": "inside?limit=200",
        "Inside, a plate that is not there": "inside?plate=ZZZ9999",
    }
