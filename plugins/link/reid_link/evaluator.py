"""The `link` component."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from reid_core.contracts import Scores
from reid_core.data.dataset import Indices


@dataclass
class LinkScores:
    """B-cubed and pairwise F count tracks. IDF1 counts crops, as tracking benchmarks do."""

    def score(self, found: Indices, truth: Indices, crops: Indices) -> Scores:
        shared = _overlaps(found, truth, np.ones(len(found)))
        ours, theirs, both = shared.sum(axis=1), shared.sum(axis=0), shared.data
        precision = (both**2 / ours[shared.row]).sum() / len(found)
        recall = (both**2 / theirs[shared.col]).sum() / len(found)
        claimed, true, right = (sizes @ (sizes - 1) for sizes in (ours, theirs, both))
        figures = {
            "bcubed_f": 200 * precision * recall / (precision + recall),
            "pairwise_f": 200 * right / (claimed + true) if claimed + true else 100,
            "idf1": 100 * _best_matching(_overlaps(found, truth, crops)) / crops.sum(),
            "people": len(ours),
            "true_people": len(theirs),
        }
        return Scores({name: float(value) for name, value in figures.items()}, len(found))


def _overlaps(found: Indices, truth: Indices, weights: np.ndarray) -> coo_array:
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (found, truth))
    overlaps = coo_array((weights.astype(float), (rows, columns)))
    overlaps.sum_duplicates()
    return overlaps


def _best_matching(overlaps: coo_array) -> float:
    """The most overlap in a one-to-one matching. A spare column lets a row go without."""
    count = overlaps.shape[0]
    raised = coo_array((overlaps.data + 1, overlaps.coords))
    choices = hstack([raised, eye_array(count)], format="csr")
    return float(choices[min_weight_full_bipartite_matching(choices, maximize=True)].sum()) - count
