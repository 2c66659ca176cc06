"""Train a network to classify the training identities."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from reid_core import InputError
from reid_core.contracts import Images, Training
from reid_core.data.dataset import Indices
from reid_core.toolkit.arrays import gather, take_rows
from reid_core.toolkit.progress import task
from reid_ide.optimisers import OPTIMISERS
from reid_networks.hardware import Hardware
from reid_networks.networks import Network

BATCH, TOGETHER = 64, 4
"""A batch is made of runs of this many images of one person."""
WARM_UP, SMOOTHING = 0.15, 0.2
PAIR_WEIGHT = 0.3
SHARPNESS = 16
"""What a cosine is multiplied by before a softmax."""
SHIFT = 0.05
"""How far pictures are moved, as a share of their height."""

log = logging.getLogger("reid_core.ide")


@dataclass(frozen=True)
class Course:
    """The settings of `ide` that say how it learns."""

    epochs: int
    rate: float | None = None
    optimiser: str = "adamw"
    margin: float | None = None


class Trainer:
    def __init__(
        self, network: Network, identities: int, course: Course, hardware: Hardware
    ) -> None:
        self.margin = course.margin
        self.hardware = hardware
        self.network = network
        self.classifiers = nn.ModuleList(
            nn.Linear(network.width, identities, bias=False) for _ in range(network.parts)
        )
        for weights in self.classifiers.parameters():
            nn.init.normal_(weights, std=0.001)
        self.whole = nn.ModuleDict({"network": network, "classifiers": self.classifiers})
        hardware.place(self.whole.train())
        hardware.prepare_for_training(network)
        self.optimiser = OPTIMISERS[course.optimiser](self.whole.parameters(), hardware)

    def step(
        self, images: Images, identities: Indices, rate: float, rng: np.random.Generator
    ) -> float:
        """Learn from one batch, and return its loss."""
        device = self.hardware.device
        augmented = torch.from_numpy(augment(images, self.network.grey, rng)).to(device)
        targets = torch.from_numpy(identities).to(device)
        with self.hardware.autocast():
            embeddings = self.network(augmented).float()
        loss = self._identity_loss(embeddings, targets)
        if self.network.is_modern:
            loss = loss + PAIR_WEIGHT * _pair_loss(embeddings, targets)
        self.whole.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call,unused-ignore]
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.step()
        return loss.item()

    def _identity_loss(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        parts = zip(self.classifiers, embeddings.chunk(self.network.parts, dim=1), strict=True)
        targets = identities.repeat(self.network.parts)
        if self.margin is None:
            logits = torch.cat([classify(part) for classify, part in parts])
            return functional.cross_entropy(logits, targets, label_smoothing=SMOOTHING)
        unit = functional.normalize
        cosines = torch.cat([unit(part) @ unit(people.weight).T for people, part in parts])
        handicaps = self.margin * functional.one_hot(targets, cosines.shape[1])
        return functional.cross_entropy(SHARPNESS * (cosines - handicaps), targets)

    def checkpoint(self, epochs: int, finished: bool) -> bytes:
        tensors = self.whole.state_dict(prefix="model/")
        for number, state in () if finished else self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items()}
        tensors["progress/epochs"] = torch.tensor(epochs)
        return safetensors.torch.save(
            {name: value.cpu().contiguous() for name, value in tensors.items()}
        )

    def resume(self, checkpoint: bytes) -> int:
        """Take up where a checkpoint left off, and return how many epochs it had done."""
        groups: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in safetensors.torch.load(checkpoint).items():
            group, _, name = key.partition("/")
            groups[group][name] = value
        self.whole.load_state_dict(groups["model"])
        states = {int(group): state for group, state in groups.items() if group.isdigit()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": states})
        for weight, state in self.optimiser.state.items():  # The fused step needs one layout.
            for name in state.keys() - {"step"}:
                state[name] = torch.empty_like(weight).copy_(state[name])
        return int(groups["progress"]["epochs"])


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def train(
    network: Network,
    training: Training,
    checkpoint: bytes | None,
    course: Course,
    hardware: Hardware,
) -> None:
    """The learning rate rises in a straight line to its peak, and falls likewise to zero."""
    identities = np.unique(training.labels.identities, return_inverse=True)[1]
    if identities.max() < 1:
        raise InputError("ide needs at least two training identities, or epochs=0.")
    trainer = Trainer(network, int(identities.max()) + 1, course, hardware)
    epochs = course.epochs
    done = trainer.resume(checkpoint) if checkpoint else 0
    if done == epochs:
        return
    if done:
        log.info("Resuming ide after epoch %d of %d.", done, epochs)
    images = gather(training.map(lambda batch: batch), len(identities))
    normalised = any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules())
    peak = course.rate or (1e-3 if normalised else 1e-4)
    size = min(BATCH, len(images))
    steps = len(images) // size
    with hardware.claimed(), task("Training ide", epochs * steps) as advance:
        advance(done * steps)
        for epoch in range(done, epochs):
            # Seeding each epoch makes a resumed training the same as an unbroken one.
            rng = np.random.default_rng([training.seed, epoch])
            torch.manual_seed(int(rng.integers(1 << 62)))
            order = _shuffled_runs(identities, rng)
            for step in range(steps):
                rows = order[step * size : (step + 1) * size]
                progress = (epoch * steps + step + 0.5) / (epochs * steps)
                rate = peak * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
                loss = trainer.step(take_rows(images, rows), identities[rows], rate, rng)
                if not np.isfinite(loss):
                    raise InputError(
                        "ide's training diverged. Lower its rate: --set ide.rate=1e-4."
                    )
                advance(1)
            training.remember(trainer.checkpoint(epoch + 1, epoch + 1 == epochs))


def _shuffled_runs(identities: Indices, rng: np.random.Generator) -> Indices:
    shuffled = rng.permutation(len(identities))
    order = shuffled[identities[shuffled].argsort(kind="stable")]
    people = np.split(order, np.flatnonzero(np.diff(identities[order])) + 1)
    pieces = [run for own in people for run in np.array_split(own, -(-len(own) // TOGETHER))]
    return np.concatenate([pieces[index] for index in rng.permutation(len(pieces))])


def augment(images: Images, grey: Images, rng: np.random.Generator) -> Images:
    """Mirror half the pictures, shift them all, and blank a rectangle in half."""
    _, height, width, _ = images.shape
    margin = round(SHIFT * height)
    padded = np.pad(images, [(0, 0), (margin, margin), (margin, margin), (0, 0)], "edge")
    changed = np.empty_like(images)
    for source, picture in zip(padded, changed, strict=True):
        top, left = rng.integers(2 * margin + 1, size=2)
        picture[:] = source[top : top + height, left : left + width][:, :: rng.choice((1, -1))]
        if rng.random() < 0.5:
            tall, wide = (rng.uniform((0.15, 0.2), (0.5, 0.8)) * (height, width)).astype(int)
            top, left = rng.integers((height - tall, width - wide))
            picture[top : top + tall, left : left + wide] = grey
    return changed


def _pair_loss(embeddings: Tensor, identities: Tensor) -> Tensor:
    """A smooth triplet loss: each image's own people should be nearer than all the others."""
    unit = functional.normalize(embeddings)
    similarities = SHARPNESS * unit @ unit.T
    same = identities[:, None] == identities
    farthest_own = (-similarities).masked_fill(~same, -1e4).logsumexp(1)
    nearest_other = similarities.masked_fill(same, -1e4).logsumexp(1)
    return functional.softplus(farthest_own + nearest_other).mean()
