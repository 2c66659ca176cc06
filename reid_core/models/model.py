"""A fitted recipe, for daily use."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from reid_core.contracts import Floats
from reid_core.data.arrays import Channels
from reid_core.data.dataset import Indices, Sample
from reid_core.data.embeddings import with_gaps
from reid_core.data.files import read_bytes
from reid_core.data.pictures import EmptyBoxError
from reid_core.data.travel import Travel
from reid_core.engine.batch import Batch, Workshop
from reid_core.engine.extractor import Extractor
from reid_core.engine.resources import Resources
from reid_core.models import model_file
from reid_core.recipes.plan import Planner
from reid_core.sources.opening import Pictures, open_images
from reid_core.sources.screening import screen
from reid_core.toolkit.parallel import lone_picture


class Model:
    """Turns crops into vectors whose squared Euclidean distances are the learned distances.

    It comes from `fit` or `load_model`. It is also a scikit-learn transformer that is already
    fitted, for which `channels` gives the order of the arrays' colours.
    """

    def __init__(
        self, content: bytes, name: str = "the model", channels: Channels | None = None
    ) -> None:
        self.content = content
        self.channels = channels
        stored = model_file.parse(content, name)
        self.fitted = stored.fitted
        self.calibration = stored.calibration
        self.id = stored.id
        """The same for two models only if they give the same embeddings."""
        self.width = stored.width
        self.recipe = stored.recipe
        self.choices = stored.fitted.choices
        self.travel = Travel(**stored.travel) if stored.travel else None
        """How long people take between cameras, if the model was fitted with times."""

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(path, self.content)

    def embed(
        self,
        images: Pictures,
        *,
        boxes: ArrayLike | None = None,
        channels: Channels | None = None,
        jobs: int | None = None,
    ) -> Floats:
        """One row for each crop.

        Args:
            images: A uint8 array, a Pillow image, a file, a folder, or a sequence of those.
            boxes: Rows of x, y, width and height, to cut from a single frame. A box that covers
                no pixel gets a row of NaN.
            channels: "rgb", or "bgr" as OpenCV has it. Colour arrays need one.
            jobs: How many cores to use; all of them by default.
        """
        samples = open_images(images, Planner(), channels or self.channels, boxes)
        if len(samples) == 1 and samples[0].pixels:
            return self._embed_lone(samples, jobs)
        rows = screen(samples, skip_unreadable=False).usable(np.arange(len(samples)))
        return with_gaps(self.embed_rows(samples, rows, Resources(jobs)), rows, len(samples))

    def embed_rows(
        self,
        samples: Sequence[Sample],
        rows: Indices,
        resources: Resources,
        pools: Indices | None = None,
    ) -> Floats:
        if not len(rows):
            return np.empty((0, self.width), np.float32)
        with resources.extractor(
            samples, self.fitted.stages, self.fitted.pipeline.specs
        ) as extractor:
            return self.fitted.embed(extractor, rows, pools)

    def _embed_lone(self, samples: Sequence[Sample], jobs: int | None) -> Floats:
        """Screening and scheduling would add a tenth to the time of one picture in memory."""
        batch = Batch(self._workshop, np.zeros(1, np.int64), samples, lambda node: None)
        try:
            with lone_picture(jobs):
                return np.concatenate(self.fitted.embed_branches(batch), axis=1)
        except EmptyBoxError:
            if not samples[0].box:
                raise
            return np.full((1, self.width), np.nan, np.float32)

    @cached_property
    def _workshop(self) -> Workshop:
        return Extractor([], self.fitted.stages).workshop

    def fit(self, images: object = None, identities: object = None) -> Self:
        """Does nothing. A scikit-learn pipeline calls it."""
        return self

    def transform(self, images: Pictures) -> Floats:
        return self.embed(images)

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(), requires_fit=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content, "the model", self.channels)

    def __repr__(self) -> str:
        return f"<Model {self.id[:12]}: {self.width:,} values>"


def load_model(path: str | PathLike[str], *, channels: Channels | None = None) -> Model:
    """Open a saved model. No code from the file is run."""
    return Model(read_bytes(Path(path).expanduser()), str(path), channels)


def as_model(model: str | PathLike[str] | Model) -> Model:
    return model if isinstance(model, Model) else load_model(model)
