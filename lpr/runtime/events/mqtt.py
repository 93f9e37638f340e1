"""Sending events to an MQTT broker."""

import math
import secrets
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from lpr.runtime.errors import SourceError
from lpr.runtime.events.receiver import DeliveryError, Receiver, RefusedError, UnavailableError
from lpr.runtime.io.faults import cause_of
from lpr.runtime.settings.delivery import DeliverySettings, ReceiverSettings

DEFAULT_TOPIC = "lpr/events"
_UNSUPPORTED_VERSION = 0x84
_ABOUT_THE_EVENT = (0x95, 0x99)
"""MQTT 5's reasons "packet too large" and "payload format invalid". Any other, such as a topic
that is not authorised, holds for every event until the broker is put right."""
_PUBLISH_OVERHEAD = 15
"""The most bytes in a PUBLISH packet besides its topic and payload."""


class Mqtt(Receiver):
    """QoS 1, to the topic in the URL's path. After an error the client is thrown away, or it would
    send its old copy of an event, with a match that has since expired.

    It speaks MQTT 5 wherever the broker does: 3.1.1 acknowledges even an event that it discards.
    """

    def __init__(self, given: ReceiverSettings, settings: DeliverySettings) -> None:
        super().__init__(given, settings)
        if given.headers or given.timeout or given.method.upper() != "POST":
            raise SourceError("method, headers and timeout are for HTTP; a broker takes only body")
        try:
            from paho.mqtt import client
        except ImportError as error:
            raise SourceError('MQTT needs paho-mqtt; pip install ".[mqtt]"') from error
        self._paho: Any = client
        self.topic = unquote(self._url.path[1:]) or DEFAULT_TOPIC
        if set(self.topic) & {"+", "#"} or "#" in given.url:
            raise SourceError(f"{self.name}: a topic to publish to cannot hold + or #")
        self._client: Any = None
        self._answers: list[tuple[Any, Any]] = []
        """The reason code and properties of each acknowledgement that has not been looked at."""
        self._largest_packet: float = float("inf")

    def send(self, current: Callable[[], dict[str, Any]]) -> None:
        try:
            if not self._client or self._client.loop(0) or not self._client.is_connected():
                self._connect()
        except (OSError, DeliveryError, ValueError, RuntimeError) as error:
            self.close()
            raise UnavailableError(cause_of(error)) from None
        body = self._body(event := current())
        if len(body) + len(self.topic.encode()) + _PUBLISH_OVERHEAD > self._largest_packet:
            raise RefusedError(f"it takes at most {self._largest_packet} bytes")
        try:
            self._client.publish(self.topic, body, qos=1, properties=self._lifetime(event))
            reason, _ = self._wait_for_answer()
        except Exception as error:  # paho has several for an answer that it cannot parse
            self.close()
            raise DeliveryError(cause_of(error)) from None
        if reason.is_failure:
            kind = RefusedError if reason.value in _ABOUT_THE_EVENT else UnavailableError
            raise kind(f'it answered "{reason}" for the topic')

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.disconnect()

    def lasting_client(self, name: str) -> Any:
        """One of paho's that reconnects, with this broker's password and TLS. `name` is in hex.

        It speaks 3.1.1, as every broker does.
        """
        return self._new_client(self._paho.MQTTv311, name, reconnects=True)

    def _new_client(self, protocol: int, name: str, reconnects: bool) -> Any:
        client = self._paho.Client(
            self._paho.CallbackAPIVersion.VERSION2,
            client_id=f"lpredge{name[:16]}",  # 23 letters and digits suit every broker
            protocol=protocol,
            reconnect_on_failure=reconnects,
        )
        client.connect_timeout = self._settings.connect_seconds
        if self._user:
            client.username_pw_set(self._user, self._password)
        if self._url.scheme == "mqtts":
            client.tls_set()
        return client

    @property
    def address(self) -> tuple[str, int]:
        return self._host, self._port or (8883 if self._url.scheme == "mqtts" else 1883)

    def _lifetime(self, event: dict[str, Any]) -> Any:
        """Or the broker would keep a match for a barrier that is offline, and open it later."""
        if self.given.only != "match" or self._client.protocol != self._paho.MQTTv5:
            return None
        left = datetime.fromisoformat(event["expires"]).timestamp() - time.time()
        properties = self._paho.Properties(self._paho.PacketTypes.PUBLISH)
        properties.MessageExpiryInterval = max(math.floor(left), 1)
        return properties

    def _connect(self) -> None:
        reason, properties = self._open(self._paho.MQTTv5)
        if reason.value == _UNSUPPORTED_VERSION:
            reason, properties = self._open(self._paho.MQTTv311)
        if reason.is_failure:
            raise DeliveryError(f'it answered "{reason}"')
        self._largest_packet = getattr(properties, "MaximumPacketSize", float("inf"))

    def _open(self, protocol: int) -> tuple[Any, Any]:
        self.close()
        client = self._client = self._new_client(protocol, secrets.token_hex(8), reconnects=False)
        answers = self._answers = []
        client.on_connect = client.on_publish = lambda *given: answers.append(given[-2:])
        client.connect(*self.address)
        return self._wait_for_answer()

    def _wait_for_answer(self) -> tuple[Any, Any]:
        deadline = time.monotonic() + self._settings.connect_seconds
        while not self._answers:
            if (status := self._client.loop(0.1)) and not self._answers:
                raise DeliveryError(self._paho.error_string(status).rstrip("."))
            if time.monotonic() > deadline and not self._answers:
                raise DeliveryError("it does not answer")
        return self._answers.pop()
