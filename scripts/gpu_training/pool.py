"""Recent training samples, kept on the GPU, which learns faster than the CPU can draw."""

import logging
import os
import threading
import time
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from lpr.runtime.arrays import Array
from lpr.train.data.batches import Batches
from lpr.train.data.scenes import SceneBatches

log = logging.getLogger(__name__)


@dataclass
class _Persevering:
    """One drawing in millions may fail, and that is no reason to lose a run."""

    batches: Batches | SceneBatches

    def __getitem__(self, step: int) -> tuple[Array, Array, Array] | None:
        try:
            return self.batches[step]
        except Exception:
            log.exception("batch %d is left out", step)
            return None


class SamplePool:
    """Processes draw into a ring of `capacity` samples, and batches are taken from it at random."""

    def __init__(
        self,
        batches: Batches | SceneBatches,
        capacity: int,
        most_targets: int,
        workers: int,
        device: torch.device,
    ) -> None:
        self.drawn = self.taken = 0
        self._capacity, self._lock = capacity - capacity % batches.size, threading.Lock()
        images, targets, flags = map(torch.from_numpy, batches[0])
        targets = targets.new_zeros(1, most_targets, *targets.shape[2:])
        self._rings = [
            torch.zeros(capacity, *part.shape[1:], dtype=part.dtype, device=device)
            for part in (images, targets, flags)
        ]
        loader = DataLoader(
            _Persevering(batches),
            None,
            sampler=count(),
            num_workers=workers,
            multiprocessing_context="fork",  # so that they share the photographs
            pin_memory=device.type == "cuda",
            worker_init_fn=lambda _: os.nice(10),  # the GPU must not wait for its own process
        )
        self._filling = threading.Thread(target=self._fill, args=(iter(loader),), daemon=True)
        self._filling.start()

    def _fill(self, batches: DataLoader) -> None:
        for batch in filter(None, batches):
            start = self.drawn % self._capacity
            with self._lock:
                for ring, part in zip(self._rings, batch, strict=True):
                    places, part = ring[start : start + len(part)], part[:, : ring.shape[1]]
                    places.zero_()[:, : part.shape[1]] = part.to(ring.device, non_blocking=True)
                self.drawn += len(batch[0])

    def take(self, size: int, most_uses: float) -> list[Tensor]:
        """Waits, if samples would otherwise be used more often than `most_uses` on average."""
        while self.taken + size > most_uses * self.drawn:
            if not self._filling.is_alive():
                raise RuntimeError("the processes that draw samples have stopped")
            time.sleep(0.002)
        self.taken += size
        with self._lock:
            filled = min(self.drawn, self._capacity)
            chosen = torch.randint(filled, (size,), device=self._rings[0].device)
            return [ring[chosen] for ring in self._rings]
