"""EAST (Zhou et al. 2017) with a light stem and four-corner geometry."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lpr.runtime.pipeline.flags import FLAGS
from lpr.train.networks.base import PlateNetwork, conv_block, flag_loss

SHRINK = 0.27
"""The score map is trained on regions shrunk by this much of their height on every side."""
_INWARDS = ((1, 0), (-1, 0), (-1, 0), (1, 0))
_COST_OF_CUTTING = 1.5
"""A row that ends too soon loses a character, but one that ends too late only takes in a border.
So an error towards its middle costs this many times more again."""
SCENE_GREY, SCENE_CONTRAST = 128, 64
"""A scene's pixels go in less the first, and divided by the second."""
FOR_FRAMES = {
    "height": 512,
    "width": 768,
    "stem": (16, 32, 48, 96),
    "branch": (48, 32),
    "stride": 8,
    "scenes": True,
}
"""The settings for finding plates in frames. The defaults are for finding rows in plates."""


class East(PlateNetwork):
    """Gives batch x rows x columns x 9: a score, and the offset in pixels to four corners.

    A cell is `stride` pixels a side. With `flags`, two more channels follow.
    """

    architecture = "east"
    decoder = "east-quad"
    units: Tensor
    inwards: Tensor

    def __init__(
        self,
        height: int = 64,
        width: int = 128,
        stem: Sequence[int] = (16, 32, 48, 64, 96),
        branch: Sequence[int] = (64, 32, 24),
        scenes: bool = False,
        stride: int = 4,
        flags: bool = False,
    ) -> None:
        """`scenes` suits pictures that are mostly background. Their contrast is left as it is, or a
        plate's look would depend on the sky, and the loss attends to the hardest negatives."""
        super().__init__(
            height,
            width,
            stem=list(stem),
            branch=list(branch),
            scenes=scenes,
            stride=stride,
            flags=flags,
        )
        self._cells = (height // stride, width // stride)
        if stride == 4:
            self.first = nn.Sequential(
                conv_block(1, stem[0], kernel=4, stride=2), conv_block(stem[0], stem[1], stride=2)
            )
        else:  # one step to a quarter of the size, since a frame's largest maps cost the most
            self.first = conv_block(1, stem[0], kernel=6, stride=4)
        self.stages = nn.ModuleList(
            nn.Sequential(conv_block(a, b, stride=2), conv_block(b, b))
            for a, b in pairwise(stem[1:] if stride == 4 else stem)
        )
        self.merges = nn.ModuleList(
            nn.Sequential(conv_block(below + beside, c, kernel=1, padding=0), conv_block(c, c))
            for below, beside, c in zip([stem[-1], *branch], stem[-2:0:-1], branch, strict=False)
        )
        self.head = nn.Conv2d(branch[-1], 9, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        if flags:  # they concern the whole crop, so they come from the coarsest merged map
            self.flag_features = conv_block(branch[0], branch[0])
            self.flag_head = nn.Linear(branch[0], FLAGS)
        units = torch.tensor([1.0] + [24.0, 10.0] * 4)  # the score's logit, then x and y in pixels
        self.register_buffer("units", units[:, None, None], persistent=False)
        self.register_buffer("inwards", torch.tensor(_INWARDS), persistent=False)

    def _maps(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """The score's logit and the offsets for each cell, and the flags' logits if it has them."""
        if self.settings["scenes"]:
            x = images.float()
            flat = x.flatten(1)  # which is quicker on a CPU
            x = (flat * (1 / SCENE_CONTRAST) - SCENE_GREY / SCENE_CONTRAST).reshape(x.shape)
            levels = [self.first(x.permute(0, 3, 1, 2))]
        else:
            levels = [self.first(self.normalise(images))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        merged = [levels.pop()]
        for merge in self.merges:
            below = functional.interpolate(merged[-1], scale_factor=2.0)
            merged.append(merge(torch.cat([below, levels.pop()], dim=1)))
        maps = (self.head(merged[-1]) * self.units).permute(0, 2, 3, 1)
        if not self.has_flags:
            return maps, None
        return maps, self.flag_head(self.flag_features(merged[1]).mean(dim=(2, 3)))

    def forward(self, images: Tensor) -> Tensor:
        maps, flags = self._maps(images)
        parts = [maps[..., :1].sigmoid(), maps[..., 1:]]
        if flags is not None:  # the same in every cell, since a network gives only one array
            parts.append(flags[:, None, None] + flags.new_zeros(*self._cells, FLAGS))
        return torch.cat(parts, dim=3)

    def loss(self, images: Tensor, targets: Tensor, flags: Tensor) -> Tensor:
        """Class-balanced cross-entropy, plus smoothed L1 on the corners in units of text height.

        `targets` is batch x regions x 4 x 2, padded with zeros.
        """
        maps, flag_logits = self._maps(images)
        logits, offsets = maps.split([1, 8], dim=3)
        wanted, core, weight, height = east_targets(
            targets, logits.shape[1], logits.shape[2], self.settings["stride"]
        )
        if self.settings["scenes"]:
            score = _mined_score_loss(logits[..., 0], core, weight.sum(dim=3))
        else:
            balance = torch.where(core, 1 - core.float().mean(), core.float().mean() + 0.1)
            score = 8 * functional.binary_cross_entropy_with_logits(
                logits[..., 0], core.float(), balance
            )
        miss = (offsets.unflatten(3, (4, 2)) - wanted) / height[..., None, None]
        error = functional.smooth_l1_loss(miss, torch.zeros_like(miss), reduction="none", beta=0.03)
        if not self.settings["scenes"]:
            error = error * (1 + _COST_OF_CUTTING * (miss * self.inwards > 0))
        regions = score + (error.sum(dim=4) * weight).sum() / weight.sum().clamp(min=1e-6) * 2
        return regions if flag_logits is None else regions + flag_loss(flag_logits, flags) / 2


def _mined_score_loss(logits: Tensor, core: Tensor, weight: Tensor) -> Tensor:
    """Each plate counts alike, whatever its size, against the worst 1% of the background."""
    positive = weight * core
    found = (functional.softplus(-logits) * positive).sum() / positive.sum().clamp(min=1e-6)
    background = functional.softplus(logits) * (weight == 0)
    return (
        found
        + background.flatten().topk(background.numel() // 100).values.mean()
        + background.mean()
    )


def east_targets(
    quads: Tensor, rows: int, columns: int, stride: int = 4
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each cell: corner offsets, whether it is text, each corner's weight, text height."""
    down, across = (torch.arange(count, device=quads.device) for count in (rows, columns))
    ys, xs = torch.meshgrid(down, across, indexing="ij")
    centres = (torch.stack([xs, ys], dim=2).to(quads) + 0.5) * stride
    offsets = (
        quads[:, :, None, None] - centres[:, :, None]
    )  # batch, region, row, column, corner, xy
    edges = (quads.roll(-1, dims=2) - quads)[:, :, None, None]
    cross = offsets[..., 0] * edges[..., 1] - offsets[..., 1] * edges[..., 0]
    top, right, bottom, left = (cross / edges.norm(dim=5).clamp(min=1e-6)).unbind(dim=4)
    height, width = (top + bottom).clamp(min=1), (left + right).clamp(min=1)
    depth, inset = torch.minimum(top, bottom), torch.minimum(left, right)
    # However small a region is, its core stays a cell across, even turned by 15 degrees.
    core = quads.flatten(2).any(dim=2)[..., None, None]  # padding is no region
    core = core & (depth >= torch.minimum(SHRINK * height, height / 2 - 0.62 * stride))
    core &= inset >= torch.minimum(SHRINK * height, width / 2 - 0.62 * stride)
    inside = core | ((depth > 0) & (inset > 0))

    # Cells just outside the core can pass the threshold too, so they also learn geometry.
    cell = core + 0.25 * inside
    cell = cell / cell.sum(dim=(2, 3), keepdim=True).clamp(min=1)
    near = torch.stack([right, left, left, right], dim=4) / width[..., None]
    weight = cell[..., None] * (0.15 + near.clamp(0, 1))
    owner = torch.where(inside, depth, -torch.inf).argmax(dim=1, keepdim=True)

    def owned(values: Tensor) -> Tensor:
        index = owner.reshape(owner.shape + (1,) * (values.ndim - 4))
        return values.take_along_dim(index, dim=1)[:, 0]

    return owned(offsets), core.any(dim=1), owned(weight), owned(height).clamp(min=8)
