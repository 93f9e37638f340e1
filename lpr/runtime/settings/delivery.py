"""What a receiver is sent, and the limits of sending it."""

import re

from msgspec import field

from lpr.runtime.settings.base import Settings

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_LONGEST_TIMEOUT = 3600


class DeliverySettings(Settings, frozen=True, kw_only=True):
    """How events reach a webhook or a broker. Times are in seconds."""

    connect_seconds: float = 5.0
    """For a connection, and for a broker's acknowledgement, which needs no work."""
    timeout: float = 30.0
    """For a webhook's whole answer. It may move a barrier first, and giving up repeats an event."""
    first_retry: float = 0.25
    """The wait after a failure, which doubles up to `longest_retry`."""
    longest_retry: float = 5.0
    """Also how often a faulty outbox is tried again."""
    patience: int = 3
    """Failures of one event, after which later events are tried ahead of it."""
    overtake_seconds: float = 0.1
    """A match that has waited this long is sent out of turn. Until then events stay in order."""
    drain_seconds: float = 5.0
    """How long a stop waits for the receivers."""
    max_unsaved: int = 10_000
    """Events that may wait in memory while the outbox cannot be written: 100 MB with crops."""

    def __post_init__(self) -> None:
        self._require_positive("connect_seconds", "timeout", "first_retry", "longest_retry")


class ReceiverSettings(Settings, frozen=True, kw_only=True):
    """Which events one webhook or broker gets, and in what form."""

    url: str
    """An HTTP one may have fields, such as {text}, in its path and query."""
    cameras: tuple[str, ...] | None = None
    """None for all."""
    only: str | None = None
    """match, for a barrier; or denied, for plates on a deny list."""
    method: str = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    body: str | None = None
    """A template. None for the event's JSON, or with GET for no body."""
    timeout: float | None = None
    """In place of the one in `DeliverySettings`."""

    def __post_init__(self) -> None:
        if self.only not in (None, "match", "denied"):
            raise ValueError(f'only must be "match" or "denied", not {self.only!r}')
        if self.cameras is not None and not self.cameras:
            raise ValueError("cameras is empty, so nothing would be sent; leave it out for all")
        if self.method.upper() not in _METHODS:
            raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {self.method!r}")
        if self.timeout is not None and not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise ValueError(f"timeout must be above 0, and at most {_LONGEST_TIMEOUT} seconds")
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError('headers has a name that is not valid; write { X-Key = "..." }')
            if not value.isprintable() or not value.isascii():
                raise ValueError(f"headers has a line break or other than ASCII in {name}")

    def __repr__(self) -> str:
        """The rest may hold passwords."""
        return f"ReceiverSettings(cameras={self.cameras!r}, only={self.only!r}, ...)"
