"""Open-set scores: how many people are named rightly while few strangers are named at all."""

from reid_core import Component, hookimpl


@hookimpl
def reid_evaluators() -> list[Component]:
    return [
        Component(
            "openset",
            "Identification rate against the share of strangers wrongly named",
            "reid_openset.evaluator:OpenSet",
            paper="Liao, Mo, Zhu, Hu and Li, Open-set Person Re-identification, 2014",
        )
    ]
