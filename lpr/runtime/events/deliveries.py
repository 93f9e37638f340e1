"""All of a watcher's webhooks and brokers, as one sink."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable

from lpr.runtime.events.delivery import Delivery, ReceiverStatus, open_receiver
from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.faults import Losses
from lpr.runtime.settings.delivery import DeliverySettings, ReceiverSettings

SendTo = Iterable[str | ReceiverSettings]


class Deliveries:
    """A receiver that is named twice in the same way gets each event once.

    An outbox belongs to its URL, so that it outlasts a change of the other settings. Only receivers
    that share a URL, as the channels of one relay board may, are told apart by those.
    """

    def __init__(
        self,
        send_to: SendTo,
        folder: str | os.PathLike[str] | None,
        settings: DeliverySettings,
        losses: Losses,
    ) -> None:
        given = [send_to] if isinstance(send_to, str) else send_to
        by_url: dict[str, dict[str, ReceiverSettings]] = defaultdict(dict)
        for receiver in [open_receiver(target, settings) for target in given]:
            by_url[receiver.identity][_variant(receiver.given)] = receiver.given
        self._each = [
            Delivery(target, folder, settings, losses, variant if len(variants) > 1 else "")
            for variants in by_url.values()
            for variant, target in variants.items()
        ]
        self._barriers_first = sorted(self._each, key=lambda delivery: not delivery.is_barrier)

    def statuses(self) -> list[ReceiverStatus]:
        return [delivery.status() for delivery in self._each]

    @property
    def is_busy(self) -> bool:
        return any(delivery.is_busy for delivery in self._each)

    def start(self) -> None:
        for delivery in self._each:
            delivery.start()

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        for delivery in self._barriers_first:  # each waits for the disk
            delivery.send(event, context)

    def finish(self) -> None:
        """No more events will come."""
        for delivery in self._each:
            delivery.finish()

    def close(self) -> None:
        for delivery in self._each:
            delivery.close()


def _variant(given: ReceiverSettings) -> str:
    """Empty for a URL that is given alone."""
    if given == ReceiverSettings(url=given.url):
        return ""
    return json.dumps([given.cameras, given.only, given.method, given.headers, given.body])
