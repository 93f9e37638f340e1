"""What a backend declares about itself, and what its sessions must do."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from lpr.runtime.arrays import Array
from lpr.runtime.bundle import Bundle
from lpr.runtime.errors import BackendError

PRECISIONS = ("fp32", "fp16", "int8")


class Session(Protocol):
    """One network, loaded. It only maps arrays to arrays, and threads may share it."""

    precision: str
    any_size: bool
    """Whether it also takes pictures that are smaller than the bundle says."""

    def run(self, images: Array) -> Array: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Options:
    threads: int | None = None
    cache_dir: str | os.PathLike[str] | None = None

    def threads_for(self, role: str) -> int:
        """Within one call. Only the plate detector is large enough to split among threads. For
        the other networks, each thread takes its own batch of crops."""
        return (self.threads or 1) if role == "plates" else 1


@dataclass(frozen=True, kw_only=True)
class Backend:
    """Its module is imported on every machine, so it imports its library only to open a session."""

    name: str
    open_session: Callable[[Bundle, str, str, Options], Session]
    """Loads the network of a role, in a precision. It raises ImportError if the library is missing,
    PrecisionError if another precision may work, and otherwise BackendError."""
    precisions: tuple[str, ...]
    """In the order that `auto` tries them."""
    install_hint: str | Callable[[], str]
    """What to tell a user who lacks the library; a function, if that depends on the machine."""
    priority: int = 0
    """`auto` tries the highest first."""
    device: str = "CPU"
    is_available: Callable[[], bool] = lambda: True
    """Whether `auto` and the benchmarks should try it on this machine. It must be quick."""
    graphs: Mapping[str, str] = field(default_factory=dict)
    """By precision, the bundle's graph for this backend, if it is not the one of that name."""
    is_reference: bool = False
    """Parity compares the others with it. It needs no parity record, and is never `auto`."""

    def graph_for(self, precision: str) -> str:
        return self.graphs.get(precision, precision)

    def open_sessions(self, bundle: Bundle, precision: str, options: Options) -> dict[str, Session]:
        """A session for each of the bundle's networks, or an error and none left open."""
        if precision not in self.precisions:
            offered = ", ".join(self.precisions)
            raise BackendError(f"the {self.name} backend runs {offered}, not {precision}")
        sessions: dict[str, Session] = {}
        try:
            for role in bundle.manifest.networks:
                sessions[role] = self.open_session(bundle, role, precision, options)
        except BaseException as error:
            for session in sessions.values():
                session.close()
            if isinstance(error, ImportError):
                hint = self.install_hint() if callable(self.install_hint) else self.install_hint
                message = f"the {self.name} backend cannot load ({error}); {hint}"
                raise BackendError(message) from error
            raise
        return sessions
