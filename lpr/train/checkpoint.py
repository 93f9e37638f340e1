"""A checkpoint: one safetensors file that carries its own architecture, alphabet and region."""

import json
from pathlib import Path
from typing import Any

import msgspec
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from lpr.runtime.bundle import DECODERS
from lpr.runtime.errors import ModelError
from lpr.runtime.io.files import write_atomically
from lpr.runtime.text.grammar import StoredRegion
from lpr.train.networks import ARCHITECTURES, PlateNetwork

FORMAT_VERSION = 1
_KEY = "lpr-edge"


def pack(tensors: dict[str, Tensor], record: dict[str, Any]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return save(
        plain, {_KEY: json.dumps({**record, "format_version": FORMAT_VERSION}, sort_keys=True)}
    )


def unpack(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            record = json.loads((file.metadata() or {})[_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = int(record["format_version"])
    except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
        raise ModelError(f"{path}: not an lpr-edge checkpoint ({error})") from error
    if version > FORMAT_VERSION:
        raise ModelError(f"{path}: checkpoint format {version} needs a newer lpr-edge")
    return tensors, record


def save_checkpoint(network: PlateNetwork, path: Path, training: dict[str, Any]) -> None:
    record = {
        "architecture": network.architecture,
        "settings": network.settings,
        "region": msgspec.to_builtins(network.region),
        "training": training,
    }
    write_atomically(path, pack(network.state_dict(), record))


def load_checkpoint(path: Path, role: str) -> PlateNetwork:
    """The network, ready to evaluate, if it can play `role`."""
    tensors, record = unpack(path)
    try:
        network = ARCHITECTURES[record["architecture"]](**record["settings"])
        network.load_state_dict(tensors)
        network.region = msgspec.convert(record.get("region"), StoredRegion | None)
    except (KeyError, TypeError, RuntimeError, msgspec.ValidationError) as error:
        raise ModelError(f"{path}: holds no network that this release knows ({error!r})") from error
    if network.decoder not in DECODERS[role]:
        raise ModelError(f"{path}: {network.architecture} is not an architecture for {role}")
    return network.eval()
