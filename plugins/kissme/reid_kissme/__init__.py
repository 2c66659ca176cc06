"""KISSME: a likelihood-ratio test between two Gaussians of differences."""

from reid_core import Component, hookimpl


@hookimpl
def reid_metrics() -> list[Component]:
    return [
        Component(
            "kissme",
            "Keep it simple and straightforward metric, after PCA",
            "reid_kissme.metric:Kissme",
            paper="Köstinger, Hirzer, Wohlhart, Roth and Bischof, Large Scale Metric Learning "
            "from Equivalence Constraints, CVPR 2012",
        )
    ]
