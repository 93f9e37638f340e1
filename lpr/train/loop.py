"""The training loop: seeded, resumable, and keeping the best checkpoint."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import cv2
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from lpr.runtime.errors import ModelError
from lpr.runtime.io.files import write_atomically
from lpr.train.anchoring import RehearsingBatches
from lpr.train.checkpoint import pack, save_checkpoint, unpack
from lpr.train.data.batches import Batches
from lpr.train.data.scenes import SceneBatches
from lpr.train.distributed import DistributedContext, OwnLoss
from lpr.train.networks import PlateNetwork
from lpr.train.schedule import Schedule
from lpr.train.validation import ValidationResult

AnyBatches = Batches | RehearsingBatches | SceneBatches
Validator = Callable[[PlateNetwork], ValidationResult]
log = logging.getLogger(__name__)


def resume_path(out: Path) -> Path:
    return out.with_name(out.name + ".resume")


def recipe_begun(out: Path) -> dict[str, Any] | None:
    """The options of the run that was cut short while it wrote `out`, if one was."""
    return unpack(resume_path(out))[1]["recipe"] if resume_path(out).exists() else None


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it trains half as fast again. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _start_worker(_number: int) -> None:
    """A worker is a new interpreter, unless it was forked, so it has none of the run's settings."""
    cv2.setNumThreads(1)


class Trainer:
    """Writes the best network so far to `out`, and all that a restart needs beside it."""

    def __init__(
        self,
        network: PlateNetwork,
        schedule: Schedule,
        ddp: DistributedContext,
        out: Path,
        recipe: dict[str, Any],
        loss: torch.nn.Module | None = None,
    ) -> None:
        """`loss` takes a batch, and holds `network`. By default it is the network's own."""
        self.network, self.schedule, self.ddp = network, schedule, ddp
        self.out, self.recipe = out, recipe
        decay = 1 - 1 / min(max(schedule.steps / 25, 1), 500)
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
        self.average = average.eval()
        self.optimizers = schedule.optimizers(network)
        self._modules = torch.nn.ModuleDict({"network": network, "average": self.average})
        self.step = 0
        self.first: ValidationResult | None = None
        self.best: ValidationResult | None = None
        if ddp.is_main and resume_path(out).exists():
            self._resume()
        self.step = ddp.broadcast(self.step)
        for optimizer in self.optimizers:
            optimizer.load_state_dict(ddp.broadcast(optimizer.state_dict()))
        self._loss = ddp.shared(loss or OwnLoss(network))

    def run(self, batches: AnyBatches, validate: Validator | None, workers: int) -> None:
        """Without `validate`, the last checkpoint is the one kept."""
        steps, ddp = self.schedule.steps, self.ddp
        own = range(self.step * ddp.world_size + ddp.rank, steps * ddp.world_size, ddp.world_size)
        loader = DataLoader(
            cast(Dataset[Any], batches),
            batch_size=None,
            sampler=own,
            num_workers=workers,
            worker_init_fn=_start_worker,
        )
        if ddp.is_main and validate and not self.step:
            self._check(validate)
            self.first = self.best
            self._save_progress()
        self._loss.train()
        mean_loss = None
        bar = tqdm(
            loader,
            initial=self.step,
            total=steps,
            unit="step",
            mininterval=1,
            disable=not ddp.is_main,
        )
        for batch in bar:
            loss = self._learn([tensor.to(ddp.device) for tensor in batch], batches.seed)
            mean_loss = loss if mean_loss is None else 0.99 * mean_loss + 0.01 * loss
            bar.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
            if ddp.is_main and (self.step % self.schedule.check_every == 0 or self.step == steps):
                self._check(validate)
                self._save_progress()
        if ddp.is_main:
            resume_path(self.out).unlink()

    def _learn(self, batch: list[torch.Tensor], seed: int) -> float:
        images, targets, flags = batch
        torch.manual_seed(hash((seed, self.step, self.ddp.rank)))  # for dropout
        narrow = torch.autocast(images.device.type, torch.bfloat16, _has_bfloat16(images.device))
        with narrow:
            loss = self._loss(images, targets, flags)
        if not loss.isfinite():
            raise ModelError(f"the loss is not finite at step {self.step}; lower --learning-rate")
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 10.0)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = self.schedule.rate_at(self.step)
            with narrow:  # for Muon's matrix products; the weights stay in float32
                optimizer.step()
        self.average.update_parameters(self.network)
        self.step += 1
        return loss.item()

    def _check(self, validate: Validator | None) -> None:
        candidate = cast(PlateNetwork, self.average.module)
        result = validate(candidate) if validate else None
        if result:
            log.info("step %d: %s", self.step, result.summary)
        if not result or self.schedule.keep_last or self._is_to_keep(result):
            self.best = result
            record = {"step": self.step, "validation": result and asdict(result)}
            save_checkpoint(candidate, self.out, record)

    def _is_to_keep(self, result: ValidationResult) -> bool:
        if not self.best or not self.first:
            return True
        return result.score >= max(self.best.score - self.schedule.slack, self.first.score)

    def _save_progress(self) -> None:
        tensors = {f"modules/{name}": value for name, value in self._modules.state_dict().items()}
        for i, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{i}/{index}/{name}": value for name, value in state.items()}
        results = [result and asdict(result) for result in (self.first, self.best)]
        record = {"step": self.step, "verdicts": results, "recipe": self.recipe}
        write_atomically(resume_path(self.out), pack(tensors, record))

    def _resume(self) -> None:
        path = resume_path(self.out)
        tensors, record = unpack(path)
        changed = [
            name
            for name, value in self.recipe.items()
            if record["recipe"].get(name, value) != value
        ]
        if changed:
            raise ModelError(
                f"{path} is from a run with another {', '.join(changed)};"
                " repeat its options to resume, or delete it to start again"
            )
        modules, states = {}, [optimizer.state_dict() for optimizer in self.optimizers]
        for key, value in tensors.items():
            owner, *names = key.split("/")
            if owner == "modules":
                modules[names[0]] = value
            else:
                states[int(owner)]["state"].setdefault(int(names[0]), {})[names[1]] = value
        self._modules.load_state_dict(modules)
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(state)
        self.step = record["step"]
        self.first, self.best = (
            result and ValidationResult(**result) for result in record["verdicts"]
        )
        log.info("resuming from step %d", self.step)
