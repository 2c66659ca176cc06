"""Cosine distance."""

from reid_core import Component, hookimpl


@hookimpl
def reid_metrics() -> list[Component]:
    return [
        Component(
            "cosine",
            "The angle between features; needs no labels",
            "reid_cosine.metric:Cosine",
        )
    ]
