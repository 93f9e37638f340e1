"""Fine-tuning that does not forget: part of each batch must still read as it did at the start.

A few hundred crops cannot stand in for the thousands of real plates that a recogniser learnt from,
and synthetic plates with their true labels pull it away from real ones too. So on synthetic plates
the target is the starting network's own output (Li and Hoiem, "Learning without Forgetting").
"""

import copy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lpr.runtime.arrays import Array
from lpr.train.data.batches import Batches
from lpr.train.data.synthetic.generator import Generator
from lpr.train.networks.crnn import Crnn

REHEARSED_SHARE = 1 / 3
"""Of each batch."""
_WEIGHT = 2.0
"""Of a rehearsed plate's loss, against a new one's."""
_AS_TAKEN = 0.5
"""Of the real crops. The camera's own faults are what is to be learnt."""
_HOME_SHARE = 0.8
"""Of the new synthetic plates, in the region's and the labels' formats."""
_TEMPERATURE = 2.0
"""Softens both outputs, so that the runners-up are kept as well as the winner."""


@dataclass(frozen=True)
class RehearsingBatches:
    """Each batch has plates of the kind that the network knows, and then those it is to learn."""

    rehearsed: Batches
    new: Batches

    @classmethod
    def around(cls, batches: Batches, known: Generator) -> "RehearsingBatches":
        """As large as `batches`, and with as many real crops if there is room for them."""
        size = max(round(REHEARSED_SHARE * batches.size), 1)
        rehearsed = replace(batches, generator=known, real=None, size=size, seed=~batches.seed)
        generator = copy.copy(batches.generator)
        generator.home_share = _HOME_SHARE
        new = replace(
            batches,
            generator=generator,
            size=batches.size - size,
            real_share=batches.real_share / (1 - REHEARSED_SHARE),
            as_taken=_AS_TAKEN,
        )
        return cls(rehearsed, new)

    @property
    def seed(self) -> int:
        return self.new.seed

    def __getitem__(self, step: int) -> tuple[Array, Array, Array]:
        """The targets and flags are only the new plates'."""
        images, targets, flags = self.new[step]
        return np.concatenate([self.rehearsed[step][0], images]), targets, flags


class AnchoredLoss(nn.Module):
    """For RehearsingBatches."""

    def __init__(self, network: Crnn, start: Crnn) -> None:
        super().__init__()
        start = copy.deepcopy(start)
        start.add_characters(network.settings["alphabet"][len(start.settings["alphabet"]) :])
        self.network, self._start = network, start.eval().requires_grad_(False)

    def forward(self, images: Tensor, targets: Tensor, flags: Tensor) -> Tensor:
        rehearsed, x = len(images) - len(targets), self.network.normalise(images)
        logits = self.network.logits(x).float()
        with torch.no_grad():
            before = self._start.logits(x[:rehearsed]).float()
        learning = self.network.loss_of(logits[:, rehearsed:], targets, flags)
        drift = self._drift(logits[:, :rehearsed], before)
        return (len(targets) * learning + _WEIGHT * drift) / len(images)

    def _drift(self, now: Tensor, before: Tensor) -> Tensor:
        """The Kullback-Leibler divergence, summed over steps and plates, and that of the flags."""
        classes = len(self.network.settings["alphabet"]) + 1
        now_soft, before_soft = (
            (logits[..., :classes] / _TEMPERATURE).log_softmax(dim=2) for logits in (now, before)
        )
        reading = functional.kl_div(now_soft, before_soft, reduction="sum", log_target=True)
        flags = functional.binary_cross_entropy_with_logits(
            now[..., classes:].mean(dim=0),
            before[..., classes:].mean(dim=0).sigmoid(),
            reduction="sum",
        )
        return _TEMPERATURE**2 * reading + flags

    def train(self, mode: bool = True) -> "AnchoredLoss":
        """Batch normalisation keeps its statistics, which came from far more real plates."""
        self.network.train(mode)
        for module in self.network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self
