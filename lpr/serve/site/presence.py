"""Telling a broker that the site is there, and which of its cameras are up."""

import hashlib
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from lpr.runtime.events.delivery import open_receiver
from lpr.runtime.events.mqtt import Mqtt
from lpr.runtime.settings import DeliverySettings
from lpr.serve.site import home_assistant
from lpr.serve.site.settings import SendTable, SiteSettings

_KEEPALIVE = 15
"""Seconds. The broker gives out the last will after one and a half of these in silence."""
_LONGEST_RETRY, _GOODBYE_SECONDS = 5, 1.0


class Presence:
    """A connection of its own, which stays open, so that its last will means that the site died."""

    def __init__(self, broker: Mqtt, site: str, cameras: Sequence[str], discovery: bool) -> None:
        self._topic, self._address, self._cameras = broker.topic, broker.address, cameras
        self._availability = home_assistant.availability_topic(broker.topic)
        self._retained: dict[str, str] = {}
        """All that the broker should hold, by topic. It may have lost it at a reconnection."""
        for camera in cameras if discovery else ():
            self._retained.update(home_assistant.discovery(broker.topic, camera))
        self._retained[self._availability] = "online"
        self._lock = threading.Lock()
        # Under one name, a new connection ends the last, whose will cannot then come after it.
        name = hashlib.sha256(f"{site} {broker.topic}".encode(errors="replace")).hexdigest()
        self._client = broker.lasting_client(name)
        self._client.will_set(self._availability, "offline", qos=1, retain=True)
        self._client.reconnect_delay_set(1, _LONGEST_RETRY)
        self._client.on_connect = self._on_connect

    def start(self) -> None:
        self._client.connect_async(*self._address, keepalive=_KEEPALIVE)
        self._client.loop_start()

    def show(self, camera: str, is_up: bool) -> None:
        if camera in self._cameras:
            self._say(home_assistant.camera_topic(self._topic, camera), "up" if is_up else "down")

    def close(self) -> None:
        with suppress(RuntimeError, ValueError):  # the connection has gone, and the will says it
            if goodbye := self._say(self._availability, "offline"):
                goodbye.wait_for_publish(_GOODBYE_SECONDS)
        self._client.disconnect()

    def _say(self, topic: str, payload: str) -> Any:
        with self._lock:
            is_news, self._retained[topic] = self._retained.get(topic) != payload, payload
            if is_news and self._client.is_connected():
                return self._client.publish(topic, payload, retain=True)
            return None

    def _on_connect(self, *_: object) -> None:
        with self._lock:
            for topic, payload in self._retained.items():
                self._client.publish(topic, payload, retain=True)


def presences(site: SiteSettings) -> Iterator[Presence]:
    """One for each broker and topic. A topic with a `body` is a device's, and gets nothing else."""
    brokers: dict[str, tuple[Mqtt, list[SendTable]]] = {}
    for table in site.send:
        receiver = open_receiver(table, DeliverySettings())
        if isinstance(receiver, Mqtt) and table.body is None:
            _, tables = brokers.setdefault(receiver.identity, (receiver, []))
            tables.append(table)
    for broker, tables in brokers.values():
        cameras = {camera for table in tables for camera in table.cameras or site.cameras}
        discovery = all(table.discovery for table in tables)
        yield Presence(broker, f"{socket.gethostname()} {site.data}", sorted(cameras), discovery)
