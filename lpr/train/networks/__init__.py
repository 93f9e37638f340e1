"""The architectures, by the name that a checkpoint records."""

from collections.abc import Callable

from lpr.train.networks.base import PlateNetwork
from lpr.train.networks.convnet import ConvNet, ConvNetRnn
from lpr.train.networks.crnn import CompactCrnn, ThesisCrnn
from lpr.train.networks.east import East

ARCHITECTURES: dict[str, Callable[..., PlateNetwork]] = {
    network.architecture: network
    for network in (East, CompactCrnn, ThesisCrnn, ConvNet, ConvNetRnn)
}
