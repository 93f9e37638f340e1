"""Adds layers to a trained recogniser without changing what it computes (Chen et al. 2016)."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from lpr.train.checkpoint import load_checkpoint, save_checkpoint
from lpr.train.networks.crnn import CompactCrnn


def deepened(checkpoint: Path, depths: Sequence[int], out: Path) -> Path:
    """Writes to `out` the same recogniser with more convolutions, each of which does nothing."""
    old = load_checkpoint(checkpoint, "recognizer")
    new = CompactCrnn(**old.settings | {"depths": depths})
    new.lstm, new.head = old.lstm, old.head
    trained = list(old.features)
    for i, block in enumerate(new.features):
        if block[0].weight.shape == trained[0][0].weight.shape:
            new.features[i] = trained.pop(0)
        else:
            _pass_on(block, new.features[i - 1])
    save_checkpoint(new, out, {})
    return out


@torch.no_grad()
def _pass_on(block: nn.Sequential, before: nn.Sequential) -> None:
    """Makes a block give back its input, which is the ReLU of a roughly normal variable."""
    conv, norm, _ = block
    nn.init.dirac_(conv.weight)
    draws = torch.randn(4096, 1, generator=torch.Generator().manual_seed(0))
    inputs = (draws * before[1].weight + before[1].bias).relu()
    norm.running_mean.copy_(inputs.mean(dim=0))
    norm.running_var.copy_(inputs.var(dim=0))
    norm.bias.copy_(norm.running_mean)
    norm.weight.copy_((norm.running_var + norm.eps).sqrt())
