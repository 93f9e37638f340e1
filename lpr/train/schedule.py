"""How fast a network learns: the project's optimiser, and each paper's own."""

import math
from dataclasses import dataclass

from torch import nn, optim

from lpr.train.muon import Muon

_PAPERS_RATES = {"adadelta": 0.1, "sgd": 0.01}
_SGD_EPOCHS = 20


@dataclass(frozen=True)
class Schedule:
    steps: int
    check_every: int
    method: str
    learning_rate: float
    keep_last: bool = False
    """For a run that teaches what validation does not measure, such as hidden plates."""
    slack: float = 0.0
    """By which a later checkpoint may validate worse and still be kept, if it beats the start."""

    @staticmethod
    def usual_rate(method: str, afresh: bool, anchored: bool = False) -> float:
        """An anchored network cannot drift, so it may learn faster."""
        return _PAPERS_RATES.get(method, 0.004 if afresh else 0.0012 if anchored else 0.0005)

    def optimizers(self, network: nn.Module) -> list[optim.Optimizer]:
        named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        rate = self.learning_rate
        if self.method == "adadelta":
            return [optim.Adadelta(named.values(), rate)]
        if self.method == "sgd":
            return [optim.SGD(named.values(), rate, momentum=0.9)]
        hidden = [n for n, p in named.items() if p.ndim > 1 and p.shape[1] > 1 and "head" not in n]
        return [
            Muon([named[name] for name in hidden], rate, weight_decay=0.05),
            optim.AdamW([p for n, p in named.items() if n not in hidden], rate, weight_decay=0.01),
        ]

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        if self.method == "adadelta":  # the thesis: cosine annealing to a tenth
            return self.learning_rate * (0.55 + 0.45 * math.cos(math.pi * done))
        if self.method == "sgd":  # ConvNet-RNN: 0.1 / (10 x epoch)
            return self.learning_rate / (1 + int(done * _SGD_EPOCHS))
        # A short warm-up, a plateau, and a straight fall over the last 70%.
        warm_up = (step + 1) / min(200, self.steps / 10)
        return self.learning_rate * min(warm_up, 1.0, 0.01 + (1 - done) / 0.7)
