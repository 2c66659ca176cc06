"""The `lgfv` component."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

from reid_core import InputError, Setting
from reid_core.contracts import Floats, Training
from reid_core.toolkit.arrays import gather, sample_rows
from reid_core.toolkit.gram import principal_axes
from reid_gfv.encoder import Components, Floor, Gfv, Roots, Stripes
from reid_gfv.mixture import Mixture
from reid_gfv.vectors import fisher_vectors, stripe_edges, stripe_heights, template
from reid_lgfv.windows import WINDOW, average_windows, project_windows
from reid_subspace.pairs import Pairs
from reid_subspace.problems import problems
from reid_subspace.solvers import discriminants

PCA_IMAGES = 2_000


@dataclass
class Lgfv:
    """Encodes every 3×3 window on GFV's codebook, reduces those vectors, and encodes them by GFV.

    The reduction is learned from each training image's mean window.
    """

    k: Components = 256
    floor: Floor = 0.3
    stripes: Stripes = 8
    roots: Roots = 1
    reduce: Annotated[
        Literal["xqda", "pca"], Setting("How the reduction is learned. pca needs no labels.")
    ] = "xqda"
    dims: Annotated[int, Setting("The reduced width, at most.", at_least=1, at_most=512)] = 32
    reg: Annotated[float, Setting("λ for the xqda reduction.", above=0, at_most=1e6)] = 1e-3
    second_k: Annotated[
        int | None,
        Setting("Components in the second mixture; k if unset.", at_least=1, at_most=4096),
    ] = None
    prune: Annotated[
        float, Setting("The first layer drops posteriors up to this.", at_least=0, at_most=0.5)
    ] = 0.01

    @property
    def supervised(self) -> bool:
        return self.reduce == "xqda"

    def fit(self, training: Training) -> Self:
        self.codebook_ = Gfv(self.k, self.floor).fit(training).codebook_
        self.projection_ = np.ascontiguousarray(self._learn_reduction(training), np.float32)
        second = Gfv(self.second_k or self.k, self.floor)
        self.second_codebook_ = second.learn_codebook(training, self._reduced_windows).arrays()
        return self

    def transform(self, grids: Floats) -> Floats:
        _, rows, columns, _ = grids.shape
        weights = np.convolve(template(columns), np.full(WINDOW, 1 / WINDOW, np.float32), "valid")
        # A window belongs to the stripe of its middle patch.
        edges = np.unique((stripe_edges(rows, self.stripes) - 1).clip(0, rows - WINDOW + 1))
        second = Mixture(**self.second_codebook_)
        return fisher_vectors(self._reduced_windows(grids), second, weights, edges, self.roots)

    def width(self, grid: tuple[int, ...]) -> int:
        return 2 * min(self.stripes, grid[0]) * (self.second_k or self.k) * self.dims

    def heights(self, width: int) -> Floats:
        return stripe_heights(width, self.second_codebook_["means"].size)

    def _reduced_windows(self, grids: Floats) -> Floats:
        return project_windows(grids, Mixture(**self.codebook_), self.prune, self.projection_)

    def _learn_reduction(self, training: Training) -> Floats:
        mixture = Mixture(**self.codebook_)

        def average(grids: Floats) -> Floats:
            if min(grids.shape[1:3]) < WINDOW:
                raise InputError(f"lgfv needs a grid of at least 3×3, not {grids.shape[1:3]}.")
            return average_windows(grids, mixture, self.prune)

        count = len(training.labels)
        if self.reduce == "xqda":
            averages = gather(training.map(average), count)
            # λ is relative to their variance, as it is for features of unit length.
            variance = averages[:: count // PCA_IMAGES + 1].var(axis=0).sum() or 1
            pairs, problem = Pairs(training.labels), next(problems(averages, [], exact=None))
            found = discriminants(problem.space, pairs, self.reg * float(variance), self.dims)
            return problem.projection(found, normalise=False)
        rows = sample_rows(count, PCA_IMAGES, training.seed)
        averages = gather(training.map(average, rows), len(rows))
        return principal_axes(averages, self.dims)[0]
