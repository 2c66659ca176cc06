"""NFST: the subspace in which each person's training images coincide."""

from reid_core import Component, hookimpl


@hookimpl
def reid_metrics() -> list[Component]:
    return [
        Component(
            "nfst",
            "The null Foley-Sammon transform",
            "reid_nfst.metric:Nfst",
            paper="Zhang, Xiang and Gong, Learning a Discriminative Null Space for Person Re-"
            "identification, CVPR 2016",
        )
    ]
