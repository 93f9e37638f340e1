"""Recognisers that learn beside a far larger one, from its doubts as well as from the labels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from lpr.runtime.pipeline.flags import FLAGS
from lpr.train.networks.base import flag_loss
from lpr.train.networks.crnn import CompactCrnn

TEACHERS_SHARE = 0.7
"""Of a pupil's loss. A label is certain even of a smudge, and the teacher is not."""


def losses_of(
    networks: Sequence[CompactCrnn], images: Tensor, targets: Tensor, flags: Tensor
) -> Tensor:
    """One for each network. The first is the teacher."""
    pictures = networks[0].normalise(images)
    logits = torch.stack([network.logits(pictures) for network in networks], dim=1)
    texts, flag_logits = logits[..., :-FLAGS].log_softmax(dim=3), logits[..., -FLAGS:].mean(dim=0)
    steps, count, size, _ = texts.shape
    # One call for all of them, since each waits for the GPU.
    from_labels = functional.ctc_loss(
        texts.flatten(1, 2),
        targets.repeat(count, 1),
        torch.full((count * size,), steps),
        (targets > 0).sum(dim=1).cpu().repeat(count),
        reduction="none",
        zero_infinity=True,
    ).view(count, size)
    taught = texts[:, :1].detach()
    from_teacher = (taught.exp() * (taught - texts)).sum(dim=(0, 3))
    mixed = torch.lerp(from_labels[1:], from_teacher[1:], TEACHERS_SHARE)
    reading = (torch.cat([from_labels[:1], mixed]) * flags[:, 1]).mean(dim=1)
    return reading + torch.stack([flag_loss(each, flags) for each in flag_logits])
