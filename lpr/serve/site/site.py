"""A running site: the watcher, with its lists, receivers and history."""

import hashlib
import logging
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from lpr.runtime.events.delivery import open_receiver
from lpr.runtime.events.event import CameraEvent
from lpr.runtime.events.plate_lists import PlateList, PlateLists
from lpr.runtime.events.webhook import Webhook
from lpr.runtime.io.faults import Losses
from lpr.runtime.io.tables import printable
from lpr.runtime.reader import PlateReader
from lpr.runtime.settings import DeliverySettings
from lpr.runtime.text.alphabet import Alphabet
from lpr.runtime.video.watcher import Watcher
from lpr.serve.site.history import History
from lpr.serve.site.presence import presences
from lpr.serve.site.recorder import Recorder
from lpr.serve.site.retention import Retention
from lpr.serve.site.settings import SiteSettings
from lpr.serve.site.site_file import Mistakes

_POLL_SECONDS = 0.2
log = logging.getLogger(__name__)


class Site:
    """Making one refuses a wrong list or data folder. No camera is opened before `run`."""

    def __init__(self, settings: SiteSettings, reader: PlateReader) -> None:
        self.settings, self.alphabet = settings, reader.pipeline.decoder.alphabet
        self._losses, self._stopping = Losses(), False
        self.events = dict.fromkeys(settings.cameras, 0)
        """How many plates each camera has reported since the start."""
        self.unreadable: dict[str, str] = {}
        """Why a video file that stands in for a camera could not be read whole, by camera."""
        with ExitStack() as parts:
            mistakes = Mistakes(settings.path)
            with mistakes.at("data"):
                self.history = History(settings.data, self._losses)
                parts.callback(self.history.close)
            mistakes.raise_any()
            self.lists = _open_lists(settings, self.alphabet)
            self.retention = Retention(
                self.history, settings.keep_days, settings.keep_gb, self._losses
            )
            parts.callback(self.retention.close)
            roles = {name: camera.role for name, camera in settings.cameras.items()}
            self.recorder = Recorder(self.history, roles, self._losses)
            parts.callback(self.recorder.close)
            self._presences = list(presences(settings))
            for presence in self._presences:
                parts.callback(presence.close)
            self.watcher = Watcher(
                settings.sources,
                reader,
                known=self.lists,
                send_to=settings.send,
                outbox=settings.data,
                settings=settings.cameras,
                sinks=[self.recorder],
            )
            parts.enter_context(self.watcher)
            self._parts = parts.pop_all()
        _warn_of_doubtful_receivers(settings)

    @property
    def losses(self) -> dict[str, int]:
        return self.watcher.losses | self._losses.counts()

    def run(self) -> None:
        """Until `stop`, even if every source was a file and has ended."""
        self.retention.start()
        announcer = threading.Thread(target=self._announce, name="presence", daemon=True)
        announcer.start()
        try:
            for event in self.watcher:  # no plate is logged: the log would outlast keep_days
                if isinstance(event, CameraEvent):
                    self._log(event)
                else:
                    self.events[event.camera] += 1
            announcer.join()
        finally:
            self.stop()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True
        self.watcher.stop()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._parts.close()

    def _announce(self) -> None:
        for presence in self._presences:
            presence.start()
        while not self._stopping:
            for presence in self._presences:
                for name in self.settings.cameras:
                    if (state := self.watcher.status(name).state) != "starting":
                        presence.show(name, state == "up")
            time.sleep(_POLL_SECONDS)

    def _log(self, event: CameraEvent) -> None:
        if event.type == "error":
            self.unreadable[event.camera] = event.reason
        parts = f"camera {event.camera}", event.type.removeprefix("camera_"), event.reason
        log.warning("%s", printable(": ".join(filter(None, parts))))


def _open_lists(settings: SiteSettings, alphabet: Alphabet) -> PlateLists:
    mistakes, lists, copies = Mistakes(settings.path), [], set()
    for name, table in settings.lists.items():
        # Named for the file, so that a wrong path is refused and not covered by another's copy.
        digest = hashlib.sha256(table.file.encode(errors="replace")).hexdigest()[:12]
        copies.add(copy := settings.data / f"list-{digest}.copy")
        with mistakes.at(f"lists.{name}.file"):
            file, deny, order = Path(table.file), table.deny, table.date_order
            lists.append(PlateList(file, name, alphabet, deny=deny, date_order=order, copy=copy))
    mistakes.raise_any()
    for unused in set(settings.data.glob("list-*.copy")) - copies:
        with suppress(OSError):
            unused.unlink()
    return PlateLists(lists)


def _warn_of_doubtful_receivers(settings: SiteSettings) -> None:
    kinds = {"denied" if table.deny else "match" for table in settings.lists.values()}
    for number, table in enumerate(settings.send, 1):
        receiver = open_receiver(table, DeliverySettings())
        if table.only and table.only not in kinds:
            log.warning('send[%d] is sent nothing, since no list gives "%s"', number, table.only)
        if not table.only and isinstance(receiver, Webhook) and receiver.is_trigger:
            log.warning(
                'send[%d] is called for every vehicle; a barrier needs only = "match"', number
            )
