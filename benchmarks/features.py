"""Races from pictures to features. Each baseline imports its own libraries."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import reid_core
from benchmarks import inputs
from benchmarks.harness import Race, Work
from reid_chs.descriptor import Chs
from reid_core.contracts import Floats, Labels
from reid_core.recipes.plan import Planner
from reid_core.testing import ArrayTraining
from reid_gfv.encoder import Gfv
from reid_gfv.mixture import Mixture, fit_mixture
from reid_lgfv.encoder import Lgfv
from reid_lgfv.windows import project_windows

BATCH, K, REDUCED = 32, 256, 32


def descriptor(name: str) -> Work:
    stage = Planner().alone(name).build()
    return partial(stage.transform, inputs.images(BATCH, stage.size))


def eigh() -> Work:
    """One image has 1,536 patch matrices and seven region matrices."""
    rng = np.random.default_rng(0)
    factors = [rng.normal(size=(count, side, 2 * side)) for count, side in ((1536, 9), (7, 46))]
    matrices = [factor @ factor.mT for factor in factors]
    return lambda: [np.linalg.eigh(stack) for _ in range(BATCH) for stack in matrices]


def hog_and_lbp(size: tuple[int, int]) -> Work:
    from skimage.feature import hog, local_binary_pattern

    greys = inputs.images(BATCH, size).mean(axis=3).astype(np.uint8)
    return lambda: [(hog(g, 4, (8, 8), (2, 2)), local_binary_pattern(g, 8, 1)) for g in greys]


def codebook() -> tuple[Floats, Gfv]:
    grids = Chs().transform(inputs.images(128))
    return grids[:BATCH], Gfv(K).fit(ArrayTraining(grids, Labels(*[np.arange(128)] * 3)))


def gfv() -> Work:
    grids, encoder = codebook()
    return partial(encoder.transform, grids)


def fisher_vector() -> Work:
    from skimage.feature import fisher_vector
    from sklearn.mixture import GaussianMixture

    grids, encoder = codebook()
    learned, mixture = encoder.codebook_, GaussianMixture(K, covariance_type="diag")
    mixture.weights_, mixture.means_ = learned["weights"], learned["means"]
    mixture.covariances_ = learned["variances"]
    mixture.precisions_cholesky_ = learned["variances"] ** -0.5
    stripes = grids.reshape(8 * BATCH, -1, grids.shape[-1])
    return lambda: [fisher_vector(stripe, mixture, improved=True) for stripe in stripes]


def first_layer(dense: bool) -> Work:
    grids, encoder = codebook()
    mixture = Mixture(**encoder.codebook_)
    projection = np.random.default_rng(0).standard_normal((2 * mixture.means.size, REDUCED), "f4")
    if not dense:
        return partial(project_windows, grids, mixture, Lgfv.prune, projection)

    def project(grid: Floats) -> Floats:
        powers = mixture.powers(grid)
        shares, values = (
            np.lib.stride_tricks.sliding_window_view(a, (3, 3), (0, 1)).reshape(-1, a.shape[-1], 9)
            for a in (mixture.posteriors(powers), powers)
        )
        first, second, count = np.split(shares @ values.mT, [grid.shape[-1], -1], axis=2)
        means, scale = mixture.means - mixture.centre, mixture.weights[:, None] ** -0.5
        offset = first - means * count
        spread = (second - means * (first + offset)) / mixture.variances - count
        parts = offset * (scale / np.sqrt(mixture.variances)), spread * (scale * 0.5**0.5)
        vectors = np.concatenate(parts, axis=2).reshape(len(shares), -1)
        sizes = np.abs(vectors)
        return np.copysign(np.sqrt(sizes), vectors) @ projection / np.sqrt(sizes.sum(1))[:, None]

    return lambda: [project(grid) for grid in grids]


def gmm(ours: bool) -> Work:
    """scikit-learn gets the same variance floor, and stops as soon as it is as likely as ours."""
    from sklearn.mixture import GaussianMixture

    points = Chs().transform(inputs.images(100)).reshape(-1, 48)
    fit = partial(fit_mixture, points, K, Gfv.floor)
    if ours:
        return lambda: fit(np.random.default_rng(0))
    floor = Gfv.floor * float(points.var(axis=0).mean())
    make = partial(GaussianMixture, K, covariance_type="diag", reg_covar=floor, random_state=0)
    reached, judge = fit(np.random.default_rng(0)), make()
    judge.weights_, judge.means_ = reached.weights, reached.means
    judge.precisions_cholesky_ = reached.variances**-0.5
    warnings.simplefilter("ignore", UserWarning)  # That it stops before it converges.
    goal, trial, steps = judge.score(points), make(max_iter=1, warm_start=True, tol=1e9), 1
    while trial.fit(points).score(points) < goal - 0.01 and steps < 30:
        steps += 1
    return partial(make(max_iter=steps, tol=0).fit, points)


def ide(ours: bool, trains: bool, precision: str = "float32") -> Work:
    import torch

    from reid_ide.training import Course, Trainer
    from reid_networks.hardware import Hardware
    from reid_networks.inference import Embedder
    from reid_networks.networks import Network

    images, identities = inputs.images(2 * BATCH), np.arange(2 * BATCH) // 4
    network = Network("resnet18", trained=True)
    network.freeze_early_layers()
    hardware = Hardware("cpu", precision)
    if ours and trains:
        trainer = Trainer(network, 751, Course(epochs=1), hardware)
        return partial(trainer.step, images, identities, 1e-4, np.random.default_rng(0))
    if ours:
        weights = {name: value.numpy() for name, value in network.state_dict().items()}
        return partial(Embedder(network, weights, hardware), images)

    batch = torch.tensor(images).permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)
    if not trains:
        return torch.no_grad()(partial(network.eval(), batch))
    whole = torch.nn.Sequential(network, torch.nn.Linear(network.parts * network.width, 751))
    optimiser = torch.optim.AdamW(whole.parameters())

    def step() -> Any:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(whole(batch), torch.tensor(identities)).backward()
        return optimiser.step()

    return step


def extraction(jobs: int) -> Work:
    scratch = TemporaryDirectory()
    inputs.folder(Path(scratch.name, "crops"), 512)
    features = "gog(space=all)+lomo+whosv2"
    return lambda: reid_core.extract(scratch.name, features, jobs=jobs, cache=False)


_SKIMAGE, _TORCH = "scikit-image's `hog` and LBP", "plain float32 PyTorch"
RACES = {
    "gog": Race(partial(descriptor, "gog"), eigh, "`numpy.linalg.eigh` alone", BATCH, 1),
    "whosv2": Race(
        partial(descriptor, "whosv2"), partial(hog_and_lbp, (128, 64)), _SKIMAGE, BATCH, 1
    ),
    "lomo": Race(partial(descriptor, "lomo"), partial(hog_and_lbp, (128, 48)), _SKIMAGE, BATCH, 1),
    "gfv": Race(gfv, fisher_vector, "scikit-image's `fisher_vector`", BATCH, 1),
    "lgfv": Race(
        partial(first_layer, False), partial(first_layer, True), "dense products", BATCH, 1
    ),
    "gmm": Race(partial(gmm, True), partial(gmm, False), "scikit-learn's `GaussianMixture`"),
    "ide-train": Race(partial(ide, True, True), partial(ide, False, True), _TORCH, 2 * BATCH),
    "ide-embed": Race(partial(ide, True, False), partial(ide, False, False), _TORCH, 2 * BATCH),
    "ide-train-bfloat16": Race(
        partial(ide, True, True, "bfloat16"), partial(ide, False, True), _TORCH, 2 * BATCH
    ),
    "ide-embed-bfloat16": Race(
        partial(ide, True, False, "bfloat16"), partial(ide, False, False), _TORCH, 2 * BATCH
    ),
    "two-cores": Race(partial(extraction, 2), partial(extraction, 1), "one core", 1024),
}
