"""Re-ranking by shared k-reciprocal neighbours."""

from reid_core import Component, hookimpl


@hookimpl
def reid_rerankers() -> list[Component]:
    return [
        Component(
            "kreciprocal",
            "Jaccard distance between sets of mutual neighbours",
            "reid_kreciprocal.reranker:KReciprocal",
            paper="Zhong, Zheng, Cao and Li, Re-ranking Person Re-identification with "
            "k-reciprocal Encoding, CVPR 2017",
        )
    ]
