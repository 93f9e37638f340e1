"""The processes that train together under torchrun. Without it, there is just one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from lpr.runtime.errors import BackendError
from lpr.train.networks import PlateNetwork

T = TypeVar("T")


class OwnLoss(nn.Module):
    """A network's loss as a module: DistributedDataParallel shares only `forward`'s gradients."""

    def __init__(self, network: PlateNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor, targets: Tensor, flags: Tensor) -> Tensor:
        return self.network.loss(images, targets, flags)


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process validates and writes, so the machines need no shared disk."""
        return self.rank == 0

    def shared(self, loss: nn.Module) -> nn.Module:
        """Processes start from rank 0's weights, and average their gradients."""
        return DistributedDataParallel(loss) if self.world_size > 1 else loss

    def broadcast(self, value: T) -> T:
        """The main process's `value`, in every process."""
        values = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(values)
        return values[0]


@contextmanager
def init_distributed(device: str) -> Iterator[DistributedContext]:
    """`device` is auto, cpu or cuda."""
    if device == "cuda" and not torch.cuda.is_available():
        raise BackendError("--device cuda: PyTorch finds no CUDA device")
    own = torch.device("cpu")
    if device != "cpu" and torch.cuda.is_available():
        own = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(own)
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        yield DistributedContext(own)
        return
    distributed.init_process_group("nccl" if own.type == "cuda" else "gloo")
    try:
        yield DistributedContext(own, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
