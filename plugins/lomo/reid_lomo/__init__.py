"""LOMO: the most that each colour and texture occurs in any window of a row."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "lomo",
            "Local maximal occurrence of colour and texture",
            "reid_lomo.descriptor:Lomo",
            paper="Liao, Hu, Zhu and Li, Person Re-identification by Local Maximal Occurrence "
            "Representation and Metric Learning, CVPR 2015",
        )
    ]
