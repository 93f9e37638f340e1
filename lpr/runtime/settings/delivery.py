"""The limits of sending events to a receiver."""

from lpr.runtime.settings.base import Settings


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
