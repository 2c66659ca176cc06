"""Fill a comparison's cells, so that neither a failure nor an interruption loses the others."""

import logging
import traceback
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from reid_core.errors import InputError, PluginError
from reid_core.evaluation.experiment import Contender, Experiment, Run
from reid_core.evaluation.lineup import Variant
from reid_core.evaluation.resuming import Ledger
from reid_core.results import OPTIMISTIC, Cell, Comparison, paired_difference

log = logging.getLogger(__name__)


def fill(
    experiments: Mapping[str, Experiment], variants: Sequence[Variant], embeddings: bool
) -> tuple[Comparison, list[Run]]:
    """With `embeddings`, which the cache does not keep, every cell is run and its run returned."""
    cells, runs, errors = [], [], []
    for data, experiment in experiments.items():
        fates = _fates(experiment, [variant.contender for variant in variants], embeddings)
        for variant, fate in zip(variants, fates, strict=True):
            cell = Cell(data, variant.method, variant.settings)
            if isinstance(fate, Exception):
                errors.append(fate)
                cells.append(replace(cell, error=_explained(fate)))
                continue
            result = experiment.result(variant.contender, fate)
            if variant.settings:
                result = replace(result, notes=[*result.notes, OPTIMISTIC])
            if fate is not fates[0] and isinstance(fates[0], Run):
                people = [turn.query_labels.identities for turn in experiment.schedule.rounds]
                ours, theirs = ([o.scores[-1] for o in run.outcomes] for run in (fate, fates[0]))
                cell = replace(cell, differences=paired_difference(ours, theirs, people))
            cells.append(replace(cell, result=result))
            runs += [fate] if embeddings else []
    if len(errors) == len(cells):
        raise errors[0]
    return Comparison(cells), runs


def _fates(
    experiment: Experiment, contenders: Sequence[Contender], embeddings: bool
) -> list[Run | Exception]:
    try:
        ledger = Ledger(experiment)
    except InputError as error:  # The data itself is at fault.
        return [error] * len(contenders)
    recalled = [None if embeddings else ledger.recall(each) for each in contenders]
    if count := sum(run is not None for run in recalled):
        log.info("Cells recalled from the cache: %d of %d.", count, len(contenders))
    pending = [each for each, run in zip(contenders, recalled, strict=True) if not run]
    fresh = iter(_attempt(experiment, pending, ledger, embeddings) if pending else ())
    return [run or next(fresh) for run in recalled]


def _attempt(
    experiment: Experiment, contenders: list[Contender], ledger: Ledger, embeddings: bool
) -> list[Run | Exception]:
    """Extract for all at once or, if that fails, for each alone, to find whose fault it was."""
    fates: list[Run | Exception] = []
    with ExitStack() as stack:
        try:
            extractor = stack.enter_context(experiment.extractor(contenders))
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # They hold large arrays.
            if len(contenders) == 1:
                return [error]
            return [_attempt(experiment, [each], ledger, embeddings)[0] for each in contenders]
        for contender in contenders:
            try:
                run = experiment.run(contender, extractor)
            except Exception as error:
                traceback.clear_frames(error.__traceback__)
                fates.append(error)
                continue
            ledger.remember(contender, run)
            light = [replace(outcome, embeddings=None) for outcome in run.outcomes]
            fates.append(run if embeddings else replace(run, outcomes=light))
    return fates


def _explained(error: Exception) -> str:
    if isinstance(error, InputError | PluginError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
