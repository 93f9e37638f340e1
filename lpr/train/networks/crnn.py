"""The recognisers: convolutions, a bidirectional LSTM, and CTC."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lpr.runtime.pipeline.flags import FLAGS
from lpr.runtime.text.alphabet import LATIN, LATIN_TWIN
from lpr.train.networks.base import PlateNetwork, conv_block, flag_loss

_TWIN_HANDICAP = 1.0
"""In logits."""


class Crnn(PlateNetwork):
    """Gives batch x steps x classes probabilities; class 0 is the blank."""

    decoder = "ctc"
    head: nn.Linear

    @torch.no_grad()
    def add_characters(self, characters: str) -> None:
        """Give each a class after the last. They start as the mean of the old characters, which
        is never the likeliest, so the network reads as it did. One that is printed as an old one
        starts as that, a little less likely."""
        known = self.settings["alphabet"]
        end = len(known) + 1
        for name, old in list(self.head.named_parameters()):
            new = old[1:end].mean(dim=0).expand(len(characters), *old.shape[1:]).clone()
            for i, character in enumerate(characters):
                if twin := known.find(LATIN_TWIN.get(character, character)) + 1:
                    new[i] = old[twin] - _TWIN_HANDICAP * (name == "bias")
            setattr(self.head, name, nn.Parameter(torch.cat([old[:end], new, old[end:]])))
        self.head.out_features += len(characters)
        self.settings["alphabet"] += characters

    def logits(self, x: Tensor) -> Tensor:
        """Steps x batch x classes, from normalised pictures."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        logits = self.logits(self.normalise(images)).transpose(0, 1)
        if not self.has_flags:
            return logits.softmax(dim=2)
        classes, flags = logits.split([len(self.settings["alphabet"]) + 1, FLAGS], dim=2)
        return torch.cat([classes.softmax(dim=2), flags], dim=2)

    def loss(self, images: Tensor, targets: Tensor, flags: Tensor) -> Tensor:
        """`targets` is batch x length labels, padded with zeros."""
        return self.loss_of(self.logits(self.normalise(images)).float(), targets, flags)

    def loss_of(self, logits: Tensor, targets: Tensor, flags: Tensor) -> Tensor:
        log_probs = logits[..., : len(self.settings["alphabet"]) + 1].log_softmax(dim=2)
        steps = torch.full((len(targets),), len(log_probs))
        lengths = (targets > 0).sum(dim=1)
        losses = functional.ctc_loss(
            log_probs, targets, steps, lengths, reduction="none", zero_infinity=True
        )
        # A text that is partly hidden cannot be read, and guessing it would teach formats.
        reading = (losses * flags[:, 1]).mean()
        if not self.has_flags:
            return reading
        return reading + flag_loss(logits[..., -FLAGS:].mean(dim=0), flags)


class CompactCrnn(Crnn):
    """The default. A path around the LSTM makes it learn sooner, and keeps reads in place."""

    architecture = "compact"

    def __init__(
        self,
        alphabet: str = LATIN.characters,
        height: int = 24,
        width: int = 128,
        channels: Sequence[int] = (32, 64, 128),
        hidden: int = 96,
        flags: bool = False,
        depths: Sequence[int] = (1, 1, 1),
    ) -> None:
        """`depths` counts, for each of `channels`, the convolutions after the one that shrinks."""
        super().__init__(
            height,
            width,
            alphabet=alphabet,
            channels=list(channels),
            hidden=hidden,
            flags=flags,
            depths=list(depths),
        )
        a, b, c = channels
        self.features = nn.Sequential(
            conv_block(1, a, kernel=4, stride=2),
            *[conv_block(a, a) for _ in range(depths[0])],
            conv_block(a, b, stride=2),
            *[conv_block(b, b) for _ in range(depths[1])],
            conv_block(b, c, stride=(2, 1)),
            *[conv_block(c, c) for _ in range(depths[2])],
            conv_block(c, 2 * hidden, kernel=(height // 8, 1), padding=0),
        )
        self.lstm = nn.LSTM(2 * hidden, hidden, bidirectional=True)
        self.head = nn.Linear(2 * hidden, len(alphabet) + 1 + FLAGS * flags)

    def logits(self, x: Tensor) -> Tensor:
        columns = self.features(x)[:, :, 0].permute(2, 0, 1)
        return self.head(columns + self.lstm(columns)[0])


class ThesisCrnn(Crnn):
    """Tee Kai Feng (2019), layer for layer."""

    architecture = "thesis"

    def __init__(
        self, alphabet: str = LATIN.characters, height: int = 32, width: int = 100
    ) -> None:
        super().__init__(height, width, alphabet=alphabet)

        def layer(inputs: int, outputs: int, *then: nn.Module, kernel: int = 3) -> nn.Sequential:
            conv = nn.Conv2d(inputs, outputs, kernel, padding=(kernel - 1) // 2)
            return nn.Sequential(conv, nn.ReLU(), *then)

        self.features = nn.Sequential(
            layer(1, 64, nn.Dropout(0.5), nn.MaxPool2d(2)),
            layer(64, 128, nn.Dropout(0.2), nn.MaxPool2d(2)),
            layer(128, 256, nn.Dropout(0.2), nn.BatchNorm2d(256)),
            layer(256, 256, nn.MaxPool2d(2, (2, 1), (0, 1))),
            layer(256, 512, nn.BatchNorm2d(512)),
            layer(512, 512, nn.MaxPool2d(2, (2, 1), (0, 1))),
            layer(512, 512, nn.BatchNorm2d(512), kernel=2),
        )
        self.lstm = nn.LSTM(512, 256, num_layers=2, bidirectional=True)
        self.head = nn.Linear(512, len(alphabet) + 1)

    def logits(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(self.features(x)[:, :, 0].permute(2, 0, 1))[0])
