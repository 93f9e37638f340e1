"""Trains one role's network on a GPU, for a given time, from a folder that build_weights.py packs.

    python scripts/gpu_training PACK OUT ROLE --minutes 20 --workers 5

The three roles can share one GPU. Checkpoints are written into the folder OUT each minute.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import cv2
import torch
from distillation import losses_of
from pool import SamplePool
from torch import Tensor

from lpr.dataset.loading import load_crops, load_frames
from lpr.dataset.pictures import at_most
from lpr.train.checkpoint import load_checkpoint, save_checkpoint
from lpr.train.data.batches import Batches
from lpr.train.data.patches import load_patches
from lpr.train.data.real import RealPlates, load_small
from lpr.train.data.scenes import SceneBatches
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.lettering import Lettering
from lpr.train.eager import eager_pipeline
from lpr.train.networks import PlateNetwork
from lpr.train.networks.crnn import CompactCrnn
from lpr.train.networks.east import FOR_FRAMES, East
from lpr.train.schedule import Schedule

FAVOURED = ("my", "sg")
RECOGNIZERS = {
    "teacher": {"channels": (64, 128, 256), "depths": (2, 3, 4), "hidden": 256},
    "large": {"channels": (48, 96, 160), "depths": (1, 2, 3), "hidden": 96},
    "medium": {"depths": (1, 2, 4), "hidden": 64},
    "small": {"depths": (1, 1, 2), "hidden": 48},
}
ROWS = {"stem": (16, 48, 64, 96, 128), "branch": (96, 48, 32)}
LIGHT_FINDER = FOR_FRAMES | {"branch": (32, 16)}
REAL_SHARE = 0.35
_TICKS = 10_000
"""The run's time is cut into so many parts, which the schedule takes for steps."""
log = logging.getLogger("gpu_training")


@dataclass(frozen=True)
class Plan:
    batch_size: int
    learning_rate: float
    pool: int
    """Samples. It holds minutes of drawing, so a sample's uses are thousands of steps apart."""
    most_targets: int
    most_uses: float
    """Of each sample, on average. Up to a few, another use teaches about as much as a new one."""


PLANS = {
    "recognizer": Plan(1024, 0.004, 2_000_000, 16, 5),
    "rows": Plan(384, 0.004, 1_000_000, 4, 5),
    "plates": Plan(160, 0.003, 300_000, 8, 5),
}


def networks_for(role: str, pack: Path) -> dict[str, PlateNetwork]:
    if role == "recognizer":
        return {f"rec-{name}": CompactCrnn(flags=True, **s) for name, s in RECOGNIZERS.items()}
    if role == "rows":
        return {"rows": load_checkpoint(pack / role, role), "rows-wide": East(flags=True, **ROWS)}
    return {"plates": load_checkpoint(pack / role, role), "plates-light": East(**LIGHT_FINDER)}


def batches_for(network: PlateNetwork, role: str, pack: Path) -> Batches | SceneBatches:
    crops, device = load_crops(pack / "crops" / "labels.csv"), next(network.parameters()).device
    backdrops = Backdrops(load_patches(pack / "scenes" / "labels.csv"))
    generator = Generator(Lettering([pack / "fonts"]), backdrops)
    if role == "plates":
        frames = [
            f for part in ("scenes", "frames") for f in load_frames(pack / part / "labels.csv")
        ]
        favoured = [crop for crop in crops if crop.source.startswith(FAVOURED)]
        pasted = 3 * favoured + at_most([crop for crop in crops if crop.text], 5000)
        return SceneBatches(
            frames, list(map(load_small, pasted)), generator, FAVOURED, 64, 1, kept_pixels=4 * 10**9
        )
    labellers = {name: load_checkpoint(pack / name, name) for name in ("rows", "recognizer")}
    pipeline = eager_pipeline({name: each.to(device) for name, each in labellers.items()}, None)
    real = RealPlates(crops, pipeline, 1 if role == "rows" else 2, FAVOURED)
    for typeface in real.typefaces:
        generator.lettering.add_real(typeface)
    return Batches(network, generator, real, REAL_SHARE, 256, seed=len(role))


def in_bfloat16(function: Callable[..., Tensor], device: torch.device) -> Callable[..., Tensor]:
    narrow = torch.autocast(device.type, torch.bfloat16)(function)
    return lambda *inputs: narrow(*inputs).float()


def loss_function(networks: Sequence[PlateNetwork], device: torch.device) -> Callable[..., Tensor]:
    """From a batch to a loss for each network."""
    if isinstance(networks[0], East):
        return in_bfloat16(lambda *batch: torch.stack([n.loss(*batch) for n in networks]), device)
    for network in networks:  # the LSTM stays in float32, in which cuDNN has it
        network.features.forward = in_bfloat16(network.features.forward, device)
    return lambda *batch: losses_of(networks, *batch)


def train(
    networks: dict[str, PlateNetwork], pool: SamplePool, plan: Plan, end: float, out: Path
) -> None:
    together = torch.nn.ModuleList(networks.values()).train()
    device = next(together.parameters()).device
    schedule = Schedule(_TICKS, _TICKS, "muon", plan.learning_rate)
    optimizers, losses_from = schedule.optimizers(together), loss_function(list(together), device)
    start = saved = time.time()
    step, recent = 0, []
    while saved < end:
        losses = losses_from(*pool.take(plan.batch_size, plan.most_uses))
        together.zero_grad()
        losses.sum().backward()
        for network in together:
            torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0)
        for weight in together.parameters():  # asking whether the loss is finite would mean a wait
            weight.grad.nan_to_num_(0, 0, 0)
        tick = int(_TICKS * min(((now := time.time()) - start) / (end - start), 1))
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = schedule.rate_at(tick)
            with torch.autocast(device.type, torch.bfloat16):
                optimizer.step()
        step += 1
        recent.append(losses.detach())
        if now >= min(saved + 60, end):
            means = torch.stack(recent).nanmean(dim=0)
            log.info(
                "step %d after %.0f s, %d samples drawn, loss %s",
                *(step, now - start, pool.drawn, means.cpu().numpy().round(4)),
            )
            if not means.isfinite().all():
                raise click.ClickException("the loss is not finite; lower the learning rate")
            for name, network in networks.items():
                save_checkpoint(network, out / name, {"step": step, "drawn": pool.drawn})
            saved, recent = now, []


@click.command(help=__doc__)
@click.argument("pack", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.argument("role", type=click.Choice(list(PLANS)))
@click.option("--minutes", type=float, required=True, help="With the time to load the data.")
@click.option("--workers", type=click.IntRange(1), required=True, help="Processes that draw.")
@click.option("--device", default="cuda")
def main(pack: Path, out: Path, role: str, minutes: float, workers: int, device: str) -> None:
    end, plan, gpu = time.time() + 60 * minutes, PLANS[role], torch.device(device)
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    out.mkdir(parents=True, exist_ok=True)
    networks = networks_for(role, pack)
    for network in networks.values():
        network.to(gpu, memory_format=torch.channels_last)
    batches = batches_for(next(iter(networks.values())), role, pack)
    torch.backends.cudnn.benchmark = True  # only now, since the labellers' batches vary in size
    log.info("the data is loaded, and %.0f s are left", end - time.time())
    train(networks, SamplePool(batches, plan.pool, plan.most_targets, workers, gpu), plan, end, out)


if __name__ == "__main__":
    main()
