"""The verbs. The command line is a thin layer over these."""

from reid_core.api.evaluation import compare, evaluate
from reid_core.api.extraction import embed, extract
from reid_core.api.fitting import fit
from reid_core.api.gallery import Gallery, search
from reid_core.api.model import Model, load_model
from reid_core.api.scoring import score
from reid_core.results import Answer, Comparison, Result

__all__ = [
    "Answer",
    "Comparison",
    "Gallery",
    "Model",
    "Result",
    "compare",
    "embed",
    "evaluate",
    "extract",
    "fit",
    "load_model",
    "score",
    "search",
]
