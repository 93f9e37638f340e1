"""Sending events to a webhook."""

import base64
import http.client
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from string import punctuation
from typing import Any
from urllib.parse import quote

from lpr.runtime.errors import SourceError
from lpr.runtime.events.event import MATCH_SECONDS
from lpr.runtime.events.receiver import DeliveryError, Receiver, RefusedError, UnavailableError
from lpr.runtime.events.templates import FORM, Template
from lpr.runtime.settings.delivery import DeliverySettings, ReceiverSettings

_UNAVAILABLE = frozenset({401, 407, 429, 502, 503})
"""A wrong password, too many requests, or a server that is down: true of every event alike."""
_NOT_FINAL = frozenset({404, 405, 408, 425})
"""A server that is being deployed, or is slow, gives these. Any other 4xx refuses the event."""


class Webhook(Receiver):
    """A request for each event. Only a 2xx answer counts; redirects are not followed."""

    def __init__(self, given: ReceiverSettings, settings: DeliverySettings) -> None:
        super().__init__(given, settings)
        # A barrier that hangs is waited for only while its match holds: the next car needs it.
        longest = (
            min(settings.timeout, MATCH_SECONDS) if given.only == "match" else settings.timeout
        )
        self._method, self._timeout = given.method.upper(), given.timeout or longest
        self._has_body = given.body is not None or self._method != "GET"
        target = self._url._replace(scheme="", netloc="", fragment="", path=self._url.path or "/")
        try:
            self._target = Template(target.geturl(), FORM)
        except ValueError as error:
            raise SourceError(f"url {error}") from None
        headers = {"Content-Type": self._content_type} if self._has_body else {}
        if self._user or self._password:
            token = base64.b64encode(f"{self._user}:{self._password}".encode()).decode()
            headers["Authorization"] = f"Basic {token}"
        replaced = {name.lower() for name in given.headers}
        self._headers = {k: v for k, v in headers.items() if k.lower() not in replaced}
        self._headers |= given.headers

    @property
    def is_trigger(self) -> bool:
        """Whether its requests say nothing of their event, as a relay's do."""
        in_body = self._template.has_fields if self._template else self._has_body
        return not (in_body or self._target.has_fields)

    def send(self, current: Callable[[], dict[str, Any]]) -> None:
        secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        port = self._port or kind.default_port  # without one, the end of ::1 is taken for it
        connection = kind(self._host, port, timeout=self._settings.connect_seconds)
        try:
            connection.connect()
        except (OSError, UnicodeError) as error:
            connection.close()
            raise UnavailableError(_cause(error)) from None
        with closing(connection):
            status = self._request(connection, current())
        if 200 <= status < 300:
            return
        if status in _UNAVAILABLE:
            raise UnavailableError(f"it answered {status}")
        if 400 <= status < 500 and status not in _NOT_FINAL:
            raise RefusedError(f"it answered {status}")
        raise DeliveryError(f"it answered {status}")

    def _request(self, connection: http.client.HTTPConnection, event: dict[str, Any]) -> int:
        target = quote(self._target.fill(event), safe=punctuation)
        body = self._body(event) if self._has_body else None
        # A socket's timeout starts again with each byte, so a trickled answer would never end.
        link, timed_out = connection.sock, threading.Event()
        link.settimeout(None)

        def hang_up() -> None:
            timed_out.set()
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)  # beneath any TLS

        timer = threading.Timer(self._timeout, hang_up)
        timer.daemon = True
        timer.start()
        try:
            connection.request(self._method, target, body, self._headers)
            with connection.getresponse() as response:
                return response.status
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            slow = f"no answer within {self._timeout:g} s"
            raise DeliveryError(slow if timed_out.is_set() else _cause(error)) from None
        finally:
            timer.cancel()


def _cause(error: Exception) -> str:
    """Not the error's own text, which may quote the URL."""
    return getattr(error, "strerror", None) or type(error).__name__
