"""The threads that empty one outbox into its receiver, so that no camera ever waits for one."""

import hashlib
import json
import logging
import os
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lpr.runtime.errors import DataError, SourceError
from lpr.runtime.events.event import CameraEvent, Event, as_of_now
from lpr.runtime.events.mqtt import Mqtt
from lpr.runtime.events.outbox import Outbox
from lpr.runtime.events.outbox_file import Entry, OutboxFile
from lpr.runtime.events.outbox_folder import default_folder
from lpr.runtime.events.receiver import (
    DeliveryError,
    Receiver,
    RefusedError,
    UnavailableError,
    UnwantedError,
)
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.events.webhook import Webhook
from lpr.runtime.io.faults import Fault, Losses
from lpr.runtime.settings.delivery import DeliverySettings, ReceiverSettings

_COUNT_WAIT = 0.1
"""Seconds that a health check waits for a locked outbox."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReceiverStatus:
    given: ReceiverSettings
    name: str
    """Its scheme and host, which are safe to show."""
    waiting: int
    set_aside: int
    problem: str | None
    """Why its latest event was not taken, or why its outbox cannot be written."""


def open_receiver(target: str | ReceiverSettings, settings: DeliverySettings) -> Receiver:
    given = ReceiverSettings(url=target) if isinstance(target, str) else target
    kinds = {"http": Webhook, "https": Webhook, "mqtt": Mqtt, "mqtts": Mqtt}
    if (scheme := given.url.partition("://")[0].lower()) not in kinds:
        raise SourceError("a receiver's URL must begin with http://, https://, mqtt:// or mqtts://")
    return kinds[scheme](given, settings)


class Delivery:
    """A sink that stores each event, and delivers it at least once.

    One thread sends the queue in order. A second, with a connection of its own, sends any match
    that the first has not reached at once, since a vehicle is waiting for it.
    """

    def __init__(
        self,
        target: str | ReceiverSettings,
        folder: str | os.PathLike[str] | None,
        settings: DeliverySettings,
        losses: Losses,
        variant: str = "",
    ) -> None:
        """`variant` tells its outbox from those of other receivers at the same URL."""
        self._settings, self._losses = settings, losses
        self._receiver, self._match_receiver = (open_receiver(target, settings) for _ in range(2))
        self._name = self._receiver.name
        self.is_barrier = self._receiver.given.only == "match"
        digest = hashlib.sha256((self._receiver.identity + variant).encode()).hexdigest()[:12]
        path = Path(folder or default_folder(), f"outbox-{digest}.sqlite")
        self._fault = Fault(self._name, "events wait in the outbox")
        self._changed = threading.Condition()
        """Guards the outbox and all that follows. It is never held while sending."""
        self._outbox = Outbox(path, settings.max_unsaved, losses)
        self._matches: dict[int, tuple[float, Entry]] = {}
        """Those not yet delivered, by number, each with when to send it out of turn."""
        self._sending: set[int] = set()
        self._failures: Counter[int] = Counter()
        self._has_news = self._finishing = self._closed = False
        self._queue_thread = threading.Thread(target=self._send_queue, daemon=True)

    def start(self) -> None:
        self._queue_thread.start()
        threading.Thread(target=self._send_matches, daemon=True).start()

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        if not self._receiver.wants(json.loads(data := json.dumps(event, default=vars))):
            return
        with self._changed:
            entry = self._outbox.add(data)
            if isinstance(event, Event) and event.match:
                due = time.monotonic() + self._settings.overtake_seconds
                self._matches[entry.number] = due, entry
            self._has_news = True
            self._changed.notify_all()

    def status(self) -> ReceiverStatus:
        """Counted on a connection of its own, so that a long backlog holds up no camera."""
        with self._changed:
            path, unsaved = self._outbox.path, self._outbox.unsaved
            problem = self._fault.cause or self._outbox.problem
        counts: dict[str | None, int] = {}
        with suppress(sqlite3.Error, OSError, DataError):
            if path.exists():
                with closing(OutboxFile(path, _COUNT_WAIT)) as file:
                    counts = file.counts()
        waiting = counts.pop(None, 0) + unsaved
        return ReceiverStatus(
            self._receiver.given, self._name, waiting, sum(counts.values()), problem
        )

    def finish(self) -> None:
        """No more events will come: go on until the queue is empty, or the receiver fails."""
        with self._changed:
            self._finishing = self._has_news = True
            self._changed.notify_all()

    @property
    def is_busy(self) -> bool:
        return self._queue_thread.is_alive() or bool(self._sending)

    def close(self) -> None:
        """Without waiting. An event that is on its way stays in the outbox."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            kept = self._outbox.close()
        if waiting := kept.pop(None, 0):
            log.warning("%d events for %s wait in %s", waiting, self._name, self._outbox.path)
        if kept:
            message = "%d events for %s are set aside in %s; lpr-outbox can send them again"
            log.warning(message, kept.total(), self._name, self._outbox.path)

    def _send_queue(self) -> None:
        pause, finishing = self._settings.first_retry, False
        while not finishing and not self._closed:
            with self._changed:
                self._has_news, finishing = False, self._finishing
                self._outbox.save()
            try:
                self._send_waiting(finishing)
            except DeliveryError as error:
                self._fault.begin(error)
                wait, pause = pause, min(2 * pause, self._settings.longest_retry)
            else:
                pause = self._settings.first_retry
                wait = pause if self._outbox.is_faulty else self._settings.longest_retry
            if not finishing:
                with self._changed:
                    self._changed.wait_for(lambda: self._has_news or self._closed, wait)
        self._receiver.close()

    def _send_waiting(self, last_chance: bool) -> None:
        """The oldest first. If it keeps failing the others are tried: it may alone be at fault."""
        while oldest := self._take(after=0):
            try:
                was_answered = self._deliver(oldest, self._receiver)
            except UnavailableError:
                raise
            except DeliveryError:
                if last_chance or self._failures[oldest.number] >= self._settings.patience:
                    while other := self._take_other_than(oldest):
                        self._deliver(other, self._receiver)
                raise
            if was_answered:
                self._fault.clear()

    def _take(self, after: int) -> Entry | None:
        """The next waiting event, marked as being sent."""
        with self._changed:
            while (entry := self._outbox.first_waiting(after)) and entry.number in self._sending:
                self._changed.wait()  # the other thread has it, and the order is kept
            if entry:
                self._sending.add(entry.number)
            return entry

    def _take_other_than(self, oldest: Entry) -> Entry | None:
        """One that has never failed, or else the one that has failed least."""
        with self._changed:
            later = [number for number in self._failures if number > oldest.number]
            failed = sorted(later, key=self._failures.__getitem__)
            untried = self._take(after=max([oldest.number, *failed]))
            return untried or (self._take(after=failed[0] - 1) if failed else None)

    def _send_matches(self) -> None:
        while entry := self._take_match():
            try:
                was_answered = self._deliver(entry, self._match_receiver, in_turn=False)
            except DeliveryError as error:
                self._fault.begin(error)
            else:
                if was_answered and self.is_barrier:  # it has no backlog
                    self._fault.clear()
            self._match_receiver.close()  # left idle for hours, it might die unnoticed

    def _take_match(self) -> Entry | None:
        """Waits for a match that is due and still holds. None once the outbox is closed."""
        with self._changed:
            while not self._closed:
                ready = [item for n, item in self._matches.items() if n not in self._sending]
                if not ready:
                    self._changed.wait()
                    continue
                due, entry = min(ready)
                if (wait := due - time.monotonic()) > 0:
                    self._changed.wait(wait)
                elif (entry.event() or {}).get("match"):
                    self._sending.add(entry.number)
                    return entry
                else:
                    del self._matches[entry.number]
            return None

    def _deliver(self, entry: Entry, receiver: Receiver, in_turn: bool = True) -> bool:
        """Send an event that was taken, or drop one that is no longer wanted and return False.

        Raises DeliveryError if it still waits.
        """
        number, refusal, is_wanted = entry.number, None, True
        try:
            refusal = self._send_one(entry, receiver)
        except UnwantedError:
            is_wanted = False
            log.warning("%s: an event is dropped, being late or no longer for it", self._name)
            self._losses.add(f"late events not sent to {self._name}")
        except DeliveryError as error:
            with self._changed:
                if in_turn and not isinstance(error, UnavailableError):
                    self._failures[number] += 1
                if number in self._matches:
                    self._matches[number] = time.monotonic() + self._settings.first_retry, entry
                self._sending.remove(number)
                self._changed.notify_all()
            raise
        with self._changed:
            if refusal:
                self._outbox.set_aside(entry, refusal)
                self._losses.add(f"events set aside for {self._name}")
            else:
                self._outbox.remove(entry)
            self._matches.pop(number, None)
            self._failures.pop(number, None)
            self._sending.remove(number)
            self._changed.notify_all()
        return is_wanted

    def _send_one(self, entry: Entry, receiver: Receiver) -> str | None:
        """Returns why the event can never be delivered, or None if it has been."""
        event = entry.event()

        def current() -> dict[str, Any]:
            if event is None:
                raise RefusedError("it is damaged")
            if not receiver.wants(now := as_of_now(event)):
                raise UnwantedError
            return now

        try:
            current()  # before connecting too, or late matches would pile up for a dead relay
            receiver.send(current)
        except RefusedError as error:
            name = (event or {}).get("id", entry.number)
            log.warning("%s: event %s is set aside, since %s", self._name, name, error)
            return str(error)
        except (DeliveryError, UnwantedError):
            raise
        except Exception as error:  # whatever goes wrong with one event, the thread must go on
            raise DeliveryError(type(error).__name__) from None
        return None
