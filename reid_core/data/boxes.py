"""Boxes in a table's columns, and whether they can be what they are taken for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from reid_core.data.dataset import Box, Sample
from reid_core.data.pictures import Picture, Size, UnreadableError
from reid_core.data.tables import Columns, Row, Table
from reid_core.errors import InputError

Meaning = Literal["size", "corners", "centre"]
"""The top left corner and the size, two corners, or the centre and the size."""

_SIZES = ("w h", "width height")
_STARTS = ("left top", "xmin ymin", "x1 y1", "x0 y0", "x y")
_CENTRES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")
_CORNERS = ("x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "left top right bottom")
# The first that a table has in full counts. Beside corners, a width is usually the picture's.
_FORMS: dict[str, Meaning] = {
    "x y w h": "size",
    **dict.fromkeys((*_CORNERS, "xtl ytl xbr ybr", "xyxy", "ltrb"), "corners"),
    **dict.fromkeys(("xywh", "ltwh", "tlwh", "bbox", "box"), "size"),
    **{" ".join(pair): "size" for pair in product(_STARTS, _SIZES)},
    **{" ".join(pair): "centre" for pair in product(_CENTRES, _SIZES)},
}
BOX_COLUMNS: Columns = {
    name: (f"bb{name}", f"bbox{name}", f"box{name}", f"{name}px")
    for form in _FORMS
    for name in form.split()
}
_PICTURES_MEASURED = 16


def picture_size(path: str) -> Size | None:
    """As it is shown. Screening reports a picture that has none."""
    try:
        picture = Picture(Sample(path)).crop()
    except UnreadableError:
        return None
    return picture.height, picture.width


@dataclass(frozen=True)
class BoxColumns:
    table: Table
    names: Sequence[str]
    meaning: Meaning

    @classmethod
    def of(cls, table: Table) -> BoxColumns | None:
        filled = {name for name in BOX_COLUMNS if table.has(name)}
        for form, meaning in _FORMS.items():
            if filled.issuperset(form.split()):
                return cls(table, form.split(), meaning)
        if filled - {"width", "height"}:
            found = ", ".join(sorted(filled))
            raise InputError(
                f"{table.path} has only some of the box columns: {found}. "
                "It needs x, y, w and h, or x1, y1, x2 and y2."
            )
        return None

    def read(self, row: Row) -> Box | None:
        """Left, top, width and height, or None if the cells are empty."""
        cells = [row[name] for name in self.names]
        if not any(cells):
            return None
        numbers = re.findall(r"[^][(){},;\s]+", cells[0]) if len(cells) == 1 else cells
        if len(numbers) != 4 or not all(numbers):
            raise ValueError(f"the box '{' '.join(cells)}' is not four numbers")
        x, y, third, fourth = map(self.table.number, numbers)
        if self.meaning == "corners":
            return x, y, third - x, fourth - y
        if self.meaning == "centre":
            return x - third / 2, y - fourth / 2, third, fourth
        return x, y, third, fourth

    def check(
        self,
        boxes: Sequence[Box],
        size_of: Callable[[int], Size | None],
        if_corners: str | None,
    ) -> None:
        """Refuse boxes that, as a whole, must mean something else. A few odd ones may pass.

        `size_of` gives the height and width of the nth box's picture. `if_corners` is the
        remedy for sizes that look like corners, or None if the user has vouched for them.
        """
        values = np.nan_to_num(np.array(boxes), posinf=0, neginf=0)
        starts, sizes, where = values[:, :2], values[:, 2:], f"The boxes in {self.table.path}"
        if 0 < sizes.max() < 2:
            raise InputError(f"{where} look like fractions of the picture. Give them in pixels.")
        if self.meaning == "corners" and (sizes < 0).any(axis=1).mean() > 0.25:
            raise InputError(f"{where} end before they start. If they are x, y, w and h, say so.")

        spread = np.unique(np.linspace(0, len(boxes) - 1, _PICTURES_MEASURED).astype(int))
        measured = {n: size[::-1] for n in spread.tolist() if (size := size_of(n))}
        rows, limits = list(measured), np.reshape(list(measured.values()), (-1, 2))
        inside = (np.minimum(starts[rows] + sizes[rows], limits) - starts[rows].clip(0)).clip(0)
        # What overhangs the left or the top does so in either reading.
        shown = inside.prod(axis=1) / (sizes[rows] + starts[rows].clip(max=0)).prod(axis=1).clip(1)
        if if_corners and self.meaning == "size" and (sizes > starts).all():
            # A far corner stays in the picture, and moves with the near one. A size does neither.
            spills = rows and np.median(shown) < 0.8 and (sizes[rows] <= limits + 1).all()
            follows = np.ptp(sizes - starts, axis=0) < np.ptp(sizes, axis=0) / 2
            if spills or (follows.any() and len(np.unique(values, axis=0)) > 2):
                raise InputError(f"{where} look like two corners, not a size. {if_corners}")
        if len(rows) > 3 and (shown == 0).mean() > 0.5:
            width, height = limits[0]
            raise InputError(
                f"{where} mostly lie outside their pictures, of {width}×{height} pixels. "
                "Were they found at another resolution?"
            )
