"""The `torch` backend: a checkpoint, run eagerly."""

from collections.abc import Mapping

import torch

from lpr.runtime.arrays import Array
from lpr.runtime.backends.base import Options
from lpr.runtime.bundle import Bundle
from lpr.runtime.errors import BackendError
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.network import Network
from lpr.runtime.text.alphabet import Alphabet
from lpr.runtime.text.grammar import Grammar
from lpr.train.checkpoint import load_checkpoint
from lpr.train.networks import PlateNetwork


def as_network(module: PlateNetwork) -> Network:
    """`module` as a pipeline stage, on whichever device holds it."""
    device = next(module.parameters()).device

    def run(images: Array) -> Array:
        with torch.inference_mode():
            return module(torch.from_numpy(images).to(device)).cpu().numpy()

    return Network(run, module.height, module.width)


def eager_pipeline(networks: Mapping[str, PlateNetwork], grammar: Grammar | None) -> Pipeline:
    """The pipeline over networks that are not in a bundle yet, given by role."""
    recognizer = networks["recognizer"]
    return Pipeline.assemble(
        {role: as_network(network) for role, network in networks.items()},
        Alphabet(recognizer.settings["alphabet"]),
        recognizer.decoder,
        grammar,
    )


class EagerSession:
    precision = "fp32"
    any_size = False

    def __init__(self, bundle: Bundle, role: str, device: str, options: Options) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise BackendError("PyTorch finds no CUDA device")
        if options.threads:
            torch.set_num_threads(options.threads)
        module = load_checkpoint(bundle.path(role, "checkpoint"), role)
        self.run = as_network(module.to(device)).run

    def close(self) -> None:
        """PyTorch frees the weights with the last reference."""
