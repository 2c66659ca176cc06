"""XQDA: a subspace and a Mahalanobis distance, learned together from pairs of images."""

from reid_core import Component, hookimpl


@hookimpl
def reid_metrics() -> list[Component]:
    return [
        Component(
            "xqda",
            "Cross-view quadratic discriminant analysis",
            "reid_xqda.metric:Xqda",
            paper="Liao, Hu, Zhu and Li, Person Re-identification by Local Maximal Occurrence "
            "Representation and Metric Learning, CVPR 2015",
        )
    ]
