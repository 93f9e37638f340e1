"""What every network shares: uint8 pictures in, one array out."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from lpr.runtime.text.grammar import StoredRegion

Pair = int | tuple[int, int]


class PlateNetwork(nn.Module):
    """`settings` are the constructor's arguments, which a checkpoint stores."""

    architecture: ClassVar[str]
    decoder: ClassVar[str]

    def __init__(self, height: int, width: int, **settings: Any) -> None:
        super().__init__()
        self.height, self.width = height, width
        self.settings: dict[str, Any] = {"height": height, "width": width, **settings}
        self.region: StoredRegion | None = None
        """For a recogniser, the one that it was trained for, if its checkpoint says."""

    @property
    def has_flags(self) -> bool:
        """Whether its output ends in two more channels: the logits of `is_plate` and `whole`."""
        return bool(self.settings.get("flags"))

    def loss(self, images: Tensor, targets: Tensor, flags: Tensor) -> Tensor:
        """`flags` is batch x 2: whether each picture is a plate, and whether it is whole."""
        raise NotImplementedError

    def normalise(self, images: Tensor) -> Tensor:
        """uint8 NHWC to float NCHW, each picture with the same mean and contrast.

        The cast comes first because TensorRT accepts uint8 nowhere else. Scaling before the
        means keeps their sums inside FP16's range.
        """
        x = images.float().flatten(1) * (1 / 255)
        x = x - x.mean(dim=1, keepdim=True)
        x = (x / (x.abs().mean(dim=1, keepdim=True) + 0.004)).clamp(-5, 5)
        return x.reshape(-1, self.height, self.width, 1).permute(0, 3, 1, 2)


def flag_loss(logits: Tensor, flags: Tensor) -> Tensor:
    """Cross-entropy for both flags. Only a plate can be said to be whole or not."""
    weights = torch.stack([torch.ones_like(flags[:, 0]), flags[:, 0]], dim=1)
    total = functional.binary_cross_entropy_with_logits(
        logits.float(), flags, weights, reduction="sum"
    )
    return total / len(flags)


def conv_block(
    inputs: int, outputs: int, kernel: Pair = 3, stride: Pair = 1, padding: Pair = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
