"""All of a watcher's webhooks and brokers, as one sink."""

import os
from collections.abc import Iterable

from lpr.runtime.events.delivery import Delivery, open_receiver
from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.faults import Losses
from lpr.runtime.settings import DeliverySettings

SendTo = Iterable[str]


class Deliveries:
    """A receiver that is named twice gets each event once."""

    def __init__(
        self,
        send_to: SendTo,
        folder: str | os.PathLike[str] | None,
        settings: DeliverySettings,
        losses: Losses,
    ) -> None:
        given = [send_to] if isinstance(send_to, str) else send_to
        urls = {open_receiver(url, settings).identity: url for url in given}.values()
        self._each = [Delivery(url, folder, settings, losses) for url in urls]

    @property
    def is_busy(self) -> bool:
        return any(delivery.is_busy for delivery in self._each)

    def start(self) -> None:
        for delivery in self._each:
            delivery.start()

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        for delivery in self._each:
            delivery.send(event, context)

    def finish(self) -> None:
        """No more events will come."""
        for delivery in self._each:
            delivery.finish()

    def close(self) -> None:
        for delivery in self._each:
            delivery.close()
