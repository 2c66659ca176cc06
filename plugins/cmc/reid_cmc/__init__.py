"""Closed-set scores: CMC, mAP and mINP."""

from reid_core import Component, hookimpl


@hookimpl
def reid_evaluators() -> list[Component]:
    return [
        Component(
            "cmc",
            "CMC, mAP and mINP under Market-1501's rules",
            "reid_cmc.evaluator:Cmc",
            paper="Zheng et al., Scalable Person Re-identification: A Benchmark, ICCV 2015; mINP "
            "from Ye et al., Deep Learning for Person Re-identification: A Survey and "
            "Outlook, TPAMI 2022",
        )
    ]
