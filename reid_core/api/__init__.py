"""The verbs. The command line is a thin layer over these."""

from reid_core.api.evaluation import evaluate
from reid_core.api.extraction import extract
from reid_core.results import Result
from reid_core.api.scoring import score

__all__ = ["Result", "evaluate", "extract", "score"]
