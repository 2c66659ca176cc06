"""Find the images that cannot be used, before any long work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reid_core.data.dataset import Indices, Sample
from reid_core.data.pictures import EmptyBoxError, Picture, Reader, UnreadableError
from reid_core.errors import InputError, some_of
from reid_core.toolkit.parallel import parallel_map, runs
from reid_core.toolkit.progress import task

# How whole JPEG and PNG files start and end.
_WHOLE = ((b"\xff\xd8\xff", b"\xff\xd9"), (b"\x89PNG", b"IEND\xaeB`\x82"))


@dataclass
class Screening:
    """What was found, by the samples' positions."""

    unreadable: dict[int, str] = field(default_factory=dict)
    empty_boxes: dict[int, str] = field(default_factory=dict)
    digests: dict[int, bytes] = field(default_factory=dict)
    """`Picture.digest()` of the usable ones, if it was asked for."""

    @property
    def unusable(self) -> list[int]:
        return [*self.unreadable, *self.empty_boxes]

    def usable(self, rows: Indices) -> Indices:
        return rows[~np.isin(rows, self.unusable)] if self.unusable else rows

    @property
    def notes(self) -> list[str]:
        found = {
            "Unreadable images are skipped": self.unreadable,
            "Boxes that cover no pixel are invalid": self.empty_boxes,
        }
        return [
            f"{what}: {len(faults):,} ({some_of(list(faults.values()), 3)})."
            for what, faults in found.items()
            if faults
        ]

    def refusal(self) -> InputError:
        listed = "\n  ".join(dict.fromkeys(self.unreadable.values()))
        return InputError(
            f"These images cannot be read. Replace them, or use --skip-unreadable:\n  {listed}"
        )


def screen(
    samples: Sequence[Sample],
    skip_unreadable: bool,
    rows: Indices | None = None,
    *,
    digests: bool = False,
) -> Screening:
    """Refuse unreadable images, all at once, unless they are to be skipped."""
    found = inspect(samples, skip_unreadable, rows, digests)
    if found.unreadable and not skip_unreadable:
        raise inspect(samples, True, rows).refusal()
    return found


def inspect(
    samples: Sequence[Sample], thorough: bool, rows: Indices | None = None, digests: bool = False
) -> Screening:
    """Decode every file if `thorough`, and otherwise only those that do not look whole."""
    positions = list(range(len(samples))) if rows is None else rows.tolist()
    found = Screening()

    def check(run: slice) -> int:
        reader = Reader()
        for row in positions[run]:
            sample = samples[row]
            picture = Picture(sample, reader=reader)
            try:
                if _is_doubtful(sample, picture, thorough):
                    picture.crop()
                if digests:  # While the file's bytes are at hand.
                    found.digests[row] = picture.digest()
            except EmptyBoxError:
                found.empty_boxes[row] = sample.name
            except UnreadableError as error:
                found.unreadable[row] = str(error)
        return run.stop - run.start

    # Threads only slow each other down on reads of small files.
    decodes = thorough or any(samples[row].box for row in positions[:1])
    with task("Checking images", len(positions)) as advance:
        for count in (parallel_map if decodes else map)(check, runs(len(positions), 256)):
            advance(count)
    return Screening(
        dict(sorted(found.unreadable.items())),
        dict(sorted(found.empty_boxes.items())),
        found.digests,
    )


def _is_doubtful(sample: Sample, picture: Picture, thorough: bool) -> bool:
    if sample.box:
        content = picture.content()
        return isinstance(content, bytes) or not content.size
    return not sample.pixels and (thorough or not _looks_whole(picture))


def _looks_whole(picture: Picture) -> bool:
    content = picture.content()
    return isinstance(content, bytes) and any(
        content.startswith(start) and content.endswith(end) for start, end in _WHOLE
    )
