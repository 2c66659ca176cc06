"""Train a network to classify the training identities."""

import logging
from typing import TYPE_CHECKING, Any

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
from reid_ide.optimiser import Optimiser
from reid_networks.hardware import device, fast_precision, place
from reid_networks.networks import Network

if TYPE_CHECKING:
    from reid_ide.descriptor import Ide

BATCH, TOGETHER = 64, 4
"""A batch is made of runs of this many images of one person."""
WARM_UP, SMOOTHING = 0.15, 0.2
PAIR_WEIGHT, PAIR_SHARPNESS = 0.3, 16
SHIFT = 0.05
"""How far pictures are moved, as a share of their height."""

log = logging.getLogger("reid_core.ide")


class Trainer:
    def __init__(self, network: Network, identities: int) -> None:
        self.where = device()
        self.network = network
        self.classifiers = nn.ModuleList(
            nn.Linear(network.width, identities, bias=False) for _ in range(network.parts)
        )
        for weights in self.classifiers.parameters():
            nn.init.normal_(weights, std=0.001)
        self.whole = nn.ModuleDict({"network": network, "classifiers": self.classifiers})
        place(self.whole.train(), self.where)
        self.optimiser = Optimiser(self.whole.parameters())

    def step(
        self, images: Images, identities: Indices, rate: float, rng: np.random.Generator
    ) -> float:
        """Learn from one batch, and return its loss."""
        augmented = torch.from_numpy(augment(images, self.network.grey, rng)).to(self.where)
        targets = torch.from_numpy(identities).to(self.where)
        with fast_precision(self.where):
            embeddings = self.network(augmented).float()
        parts = zip(self.classifiers, embeddings.chunk(self.network.parts, dim=1), strict=True)
        logits = torch.cat([classify(part) for classify, part in parts])
        loss = functional.cross_entropy(
            logits, targets.repeat(self.network.parts), label_smoothing=SMOOTHING
        )
        if self.network.is_modern:
            loss = loss + PAIR_WEIGHT * _pair_loss(embeddings, targets)
        self.whole.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call,unused-ignore]
        self.optimiser.step(rate)
        return loss.item()

    def checkpoint(self, epochs: int, finished: bool) -> bytes:
        tensors = self.whole.state_dict(prefix="model/")
        tensors |= {} if finished else self.optimiser.state_dict(prefix="optimiser/")
        tensors["progress/epochs"] = torch.tensor(epochs)
        return safetensors.torch.save(
            {name: value.cpu().contiguous() for name, value in tensors.items()}
        )

    def resume(self, checkpoint: bytes) -> int:
        """Take up where a checkpoint left off, and return how many epochs it had done."""
        groups: dict[str, dict[str, Any]] = {}
        for key, value in safetensors.torch.load(checkpoint).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = value
        self.whole.load_state_dict(groups["model"])
        if "optimiser" in groups:
            self.optimiser.load_state_dict(groups["optimiser"])
        return int(groups["progress"]["epochs"])


def train(settings: Ide, training: Training) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(training.seed)
        checkpoint = training.recall() if settings.epochs else None
        download = settings.pretrained and not (settings.weights or checkpoint)
        network = Network(settings.backbone, settings.epochs > 0, download)
        if settings.weights:
            network.load_trunk(settings.weights)
        if settings.pretrained:
            network.freeze_early_layers()
        if settings.epochs:
            _run_epochs(network, settings, training, checkpoint)
    return network


def _run_epochs(
    network: Network, settings: Ide, training: Training, checkpoint: bytes | None
) -> None:
    identities = np.unique(training.labels.identities, return_inverse=True)[1]
    if identities.max() < 1:
        raise InputError("ide needs at least two training identities, or epochs=0.")
    trainer = Trainer(network, int(identities.max()) + 1)
    done = trainer.resume(checkpoint) if checkpoint else 0
    if done == settings.epochs:
        return
    if done:
        log.info("Resuming ide after epoch %d of %d.", done, settings.epochs)
    images = gather(training.map(lambda batch: batch), len(identities))
    normalised = any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules())
    peak = settings.rate or (1e-3 if normalised else 1e-4)
    size = min(BATCH, len(images))
    steps = len(images) // size
    with task("Training ide", settings.epochs * steps) as advance:
        advance(done * steps)
        for epoch in range(done, settings.epochs):
            # Seeding each epoch makes a resumed training the same as an unbroken one.
            rng = np.random.default_rng([training.seed, epoch])
            torch.manual_seed(int(rng.integers(1 << 62)))
            order = _shuffled_runs(identities, rng)
            for step in range(steps):
                rows = order[step * size : (step + 1) * size]
                progress = (epoch * steps + step + 0.5) / (settings.epochs * steps)
                rate = peak * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
                loss = trainer.step(take_rows(images, rows), identities[rows], rate, rng)
                if not np.isfinite(loss):
                    raise InputError(
                        "ide's training diverged. Lower its rate: --set ide.rate=1e-4."
                    )
                advance(1)
            training.remember(trainer.checkpoint(epoch + 1, epoch + 1 == settings.epochs))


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
    similarities = PAIR_SHARPNESS * unit @ unit.T
    same = identities[:, None] == identities
    farthest_own = (-similarities).masked_fill(~same, -1e4).logsumexp(1)
    nearest_other = similarities.masked_fill(same, -1e4).logsumexp(1)
    return functional.softplus(farthest_own + nearest_other).mean()
