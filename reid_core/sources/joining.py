"""Make one data set of several."""

import os
from collections.abc import Sequence
from functools import cache

from reid_core.data.dataset import Dataset, Sample
from reid_core.data.recordings import in_own_recording
from reid_core.data.times import CLOCK_NAMES, clock_of
from reid_core.errors import InputError


def joined(sources: Sequence[tuple[str, Dataset]]) -> Dataset:
    """The samples of these named data sets, in order, without their trials."""
    _refuse_mixed_clocks(sources)
    real = cache(os.path.realpath)
    samples: list[Sample] = []
    first_seen: dict[object, tuple[int, Sample]] = {}
    for number, (name, dataset) in enumerate(sources):
        for sample in _with_recordings(dataset.samples):
            folder, file = os.path.split(sample.path)
            # Pictures in memory have names that are unique only among their own.
            owner = number if sample.pixels and sample.frame is None else None
            crop = owner, real(folder), file, sample.box
            source, twin = first_seen.setdefault(crop, (number, sample))
            if source != number:
                raise InputError(
                    f"{twin.name} is in both {sources[source][0]} and {name}. Give each crop once."
                )
            samples.append(sample)
    datasets = [dataset for _, dataset in sources]
    return Dataset(
        samples,
        synthetic=any(dataset.synthetic for dataset in datasets),
        notes=list(dict.fromkeys(note for dataset in datasets for note in dataset.notes)),
        labels_from=" and ".join(dict.fromkeys(d.labels_from for d in datasets if d.labels_from)),
    )


def _with_recordings(samples: Sequence[Sample]) -> list[Sample]:
    def needs_one(sample: Sample) -> bool:
        return sample.track is not None and sample.recording is None

    named = iter(in_own_recording(list(filter(needs_one, samples)), "data"))
    return [next(named) if needs_one(sample) else sample for sample in samples]


def _refuse_mixed_clocks(sources: Sequence[tuple[str, Dataset]]) -> None:
    clocks = {
        clock_of(sample.time): name
        for name, dataset in sources
        for sample in dataset.samples
        if sample.time is not None
    }
    if len(clocks) > 1:
        found = ", and ".join(f"in {name} {CLOCK_NAMES[clock]}" for clock, name in clocks.items())
        raise InputError(f"A time is {found}. Write them all in one way.")
