"""What webhooks and MQTT brokers share: a URL that may hold secrets, and a way to send."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from lpr.runtime.errors import SourceError
from lpr.runtime.events.templates import JSON, Template, guess_type
from lpr.runtime.io.addresses import host_of
from lpr.runtime.settings.delivery import DeliverySettings, ReceiverSettings


class DeliveryError(Exception):
    """The receiver has not taken an event, but may later. Its message never quotes the URL."""


class UnavailableError(DeliveryError):
    """It takes no event at all just now, so trying another is pointless."""


class RefusedError(DeliveryError):
    """It will never take this event."""


class UnwantedError(Exception):
    """The event is no longer one that this receiver is sent."""


class Receiver:
    def __init__(self, given: ReceiverSettings, settings: DeliverySettings) -> None:
        self.given, self._settings, url = given, settings, given.url
        advice = "a receiver's URL is not valid; write / ? # and @ in a password as %2F %3F %23 %40"
        try:
            self._url = urlsplit(url)
            self._port = self._url.port
        except ValueError:
            raise SourceError(advice) from None
        if not (host := host_of(url)):
            raise SourceError(advice)
        self._host = self._url.hostname or host
        self._user, self._password = (
            unquote(v or "") for v in (self._url.username, self._url.password)
        )
        self.name = f"{self._url.scheme}://{host}"
        """Safe to show."""
        self.identity = f"{self.name}{self._url.path}?{self._url.query}"
        """The same when only the password changes."""
        stated = {name.lower(): value for name, value in given.headers.items()}.get("content-type")
        self._content_type = stated or (guess_type(given.body) if given.body else JSON)
        try:
            self._template = (
                None if given.body is None else Template(given.body, self._content_type)
            )
        except ValueError as error:
            raise SourceError(f"body {error}") from None

    def wants(self, event: dict[str, Any]) -> bool:
        cameras, only = self.given.cameras, self.given.only
        if cameras is not None and event.get("camera") not in cameras:
            return False
        if only == "denied":
            return bool((event.get("listed") or {}).get("deny"))
        return only is None or bool(event.get("match"))

    def send(self, current: Callable[[], dict[str, Any]]) -> None:
        """Return once the receiver has the event, or raise DeliveryError.

        `current` is called only when connected, since a match may expire while connecting.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Drop any connection. A later `send` makes another."""

    def _body(self, event: dict[str, Any]) -> bytes:
        return (self._template.fill(event) if self._template else json.dumps(event)).encode()
