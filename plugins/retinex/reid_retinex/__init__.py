"""Retinex: even out the lighting before describing colour."""

from reid_core import Component, hookimpl


@hookimpl
def reid_preprocessors() -> list[Component]:
    return [
        Component(
            "retinex",
            "Evens out lighting, at two scales",
            "reid_retinex.preprocessor:Retinex",
            paper="Jobson, Rahman and Woodell, A Multiscale Retinex for Bridging the Gap Between "
            "Color Images and the Human Observation of Scenes, TIP 1997",
        )
    ]
