"""How far behind its camera a decoder is that has too little CPU."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av import Packet


class Backlog:
    """It grows by the time that each packet takes, and shrinks by the video that the packet holds.

    Time spent waiting for a packet does not count, so a camera whose clock runs slow has none.
    """

    def __init__(self) -> None:
        self.seconds = 0.0

    def timed(self, packets: "Iterable[Packet]") -> "Iterator[Packet]":
        latest = None
        for packet in packets:
            began = time.monotonic()
            yield packet
            if packet.pts is None or not packet.time_base:
                continue
            stamp = float(packet.pts * packet.time_base)
            if latest is not None:
                held = max(stamp - latest, 0)  # B-frames come out of order
                self.seconds = max(self.seconds + time.monotonic() - began - held, 0)
            latest = stamp if latest is None else max(stamp, latest)
